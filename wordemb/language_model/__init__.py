"""The ranking language model (Collobert and Weston, 2008) and its training."""
