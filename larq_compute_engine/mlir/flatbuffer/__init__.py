"""Import and export of .tflite files."""
