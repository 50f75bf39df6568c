"""The table of layers that `lce convert` and `lce inspect` print."""
