registry: python
