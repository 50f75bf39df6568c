"""The errors that this package raises on purpose."""


class LceError(Exception):
    """The base of our errors. The message names the cause and is fit to show to a user."""


class ModelError(LceError, ValueError):
    """A model cannot be loaded or run."""


class InputError(LceError, ValueError):
    """Data does not fit the model that it was given to."""


class PluginError(LceError, RuntimeError):
    """The compiled plug-in is missing or cannot be loaded."""
