"""Comparisons of this engine with its peers."""
