"""Builds the English model that the package ships."""
