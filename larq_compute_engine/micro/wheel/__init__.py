"""Runs models in the real TFLite Micro interpreter, from the tflite-micro wheel."""
