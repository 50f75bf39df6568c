"""Runs models on stock LiteRT, with the binary layers in our plug-in."""
