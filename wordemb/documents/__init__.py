"""Document vectors from a denoising auto-encoder over bags of words."""
