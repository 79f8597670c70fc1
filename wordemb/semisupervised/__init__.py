"""Unlabelled data as a regulariser: neighbours are pulled together in a network, and other pairs pushed apart."""
