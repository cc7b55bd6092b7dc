"""The immutable models of a spec and a report, and their YAML and JSON forms."""
