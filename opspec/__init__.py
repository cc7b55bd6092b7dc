"""The pull-request gate for operator libraries."""
