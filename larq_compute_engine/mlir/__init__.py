"""The converter: .tflite in, xDSL passes, .tflite with binary ops out."""
