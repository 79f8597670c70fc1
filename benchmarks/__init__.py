"""wordemb beside its peers: the same data, the same cores, one run."""
