"""Which ops the runtime of the converted model has."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """Restrictions on the output. The default is this engine, which runs everything."""

    compatible: bool = False
    """Only what LCE 0.16 runs correctly."""
    xcore: bool = False
    """Only what the xcore toolchain takes: no zero padding, binary pooling or new ops."""

    @property
    def restricted(self) -> bool:
        """Whether the output is limited to the four original ops."""
        return self.compatible or self.xcore

    @property
    def flag(self) -> str:
        """The command-line flag that causes the restriction, for messages."""
        return "--compatible" if self.compatible else "--target=xcore"
