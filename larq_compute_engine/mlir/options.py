"""What a user can ask of a conversion."""

import math
from dataclasses import dataclass, field

from larq_compute_engine.mlir.errors import ConversionError
from larq_compute_engine.mlir.target import Target


@dataclass(frozen=True)
class Options:
    target: Target = field(default_factory=Target)
    int8_inputs: bool = False
    int8_outputs: bool = False
    default_int8_range: tuple[float, float] | None = None
    pack_weights: bool = True

    def __post_init__(self) -> None:
        if self.default_int8_range is not None:
            low, high = self.default_int8_range
            if not (low < high and math.isfinite(high - low)):
                raise ConversionError(
                    f"the default int8 range {low} to {high} is empty or infinite"
                )
