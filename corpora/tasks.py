"""The tasks, in the order in which their columns are written."""

TASKS = ("pos", "xpos", "chunk", "ner", "srl")
TAG_TASKS = ("pos", "xpos")  # a tag per token; the others label spans
