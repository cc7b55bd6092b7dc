"""Compiled ops as the checks see them. This runs in the framework's interpreter, so it imports only NumPy."""
