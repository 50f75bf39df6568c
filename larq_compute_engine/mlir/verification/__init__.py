"""The comparison behind `lce verify`."""
