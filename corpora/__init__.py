"""Readers and writers of text, Wikipedia and labelled files. Nothing here imports model code."""
