"""The choices that `tag` offers. The command line reads them without importing numpy."""

# Each format, and the tasks of which it needs at least one.
FORMATS: dict[str, tuple[str, ...]] = {"conll": (), "jsonl": (), "senna": (), "props": ("srl",), "html": ("ner", "srl")}
# The aligned view for people at a terminal, which is never asked for by name on the command line.
TERMINAL = "terminal"
PREDICATES = ("detect", "given")
