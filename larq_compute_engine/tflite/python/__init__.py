"""The Python interface to LiteRT and the plug-in."""
