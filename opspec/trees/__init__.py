"""Read-only file trees over a commit, the index or the work tree, and a cache keyed by blob id."""
