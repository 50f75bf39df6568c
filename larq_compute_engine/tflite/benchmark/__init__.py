"""The lce_benchmark_model program, and the way to it from Python."""
