"""Word vectors: queries, subwords, file formats, evaluation and plots. Nothing here imports torch."""
