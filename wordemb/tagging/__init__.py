"""Convolutional taggers for parts of speech, chunks, entities and semantic roles."""
