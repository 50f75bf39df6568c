"""Readers that turn what users bring into a float .tflite."""
