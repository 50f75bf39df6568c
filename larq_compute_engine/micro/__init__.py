"""Takes .tflite models to TFLite Micro: an op resolver for them, and kernels for our ops."""

from larq_compute_engine.micro.export import export_kernels
from larq_compute_engine.micro.resolver import Generated, generate_resolver

__all__ = ["Generated", "export_kernels", "generate_resolver"]
