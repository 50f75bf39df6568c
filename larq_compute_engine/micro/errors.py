"""The errors of this package."""

from larq_compute_engine.errors import LceError


class ResolverError(LceError, ValueError):
    """The requested sources cannot be generated."""


class WheelError(LceError, RuntimeError):
    """The tflite-micro wheel is missing, or cannot run a model."""
