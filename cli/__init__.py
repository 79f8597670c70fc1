"""The `wordemb` command: thin wrappers over the public API."""
