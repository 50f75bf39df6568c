"""What the converter raises and warns."""

from larq_compute_engine.errors import LceError


class ConversionError(LceError, ValueError):
    """A model cannot be read, or cannot be converted as asked."""


class ConversionWarning(UserWarning):
    """A layer that looks binary stayed in float, or the model has no binary layer."""
