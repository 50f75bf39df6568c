"""Reads the list of passes that `lce opt` is given."""

import difflib
import re

from xdsl.passes import ModulePass
from xdsl.transforms.canonicalize import CanonicalizePass
from xdsl.transforms.common_subexpression_elimination import CommonSubexpressionElimination
from xdsl.transforms.dead_code_elimination import DeadCodeElimination
from xdsl.utils.arg_spec import parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError

from larq_compute_engine.mlir import pipeline
from larq_compute_engine.mlir.errors import ConversionError

_GENERIC = (CanonicalizePass, CommonSubexpressionElimination, DeadCodeElimination)
AVAILABLE = pipeline.OWN_PASSES | {each.name: each for each in _GENERIC}

# A name, perhaps with options in braces. Commas, semicolons or white space separate them.
_ITEM = re.compile(r"([^\s,;{}]+)\s*(\{[^{}]*\})?|([{}])")


def parse(text: str) -> list[ModulePass]:
    passes = []
    for given, options, stray in _ITEM.findall(text.lstrip("\ufeff")):
        if stray:
            raise ConversionError(f"unbalanced {stray!r} in the list of passes {text!r}")
        name = given.lstrip("-").lower()
        if name not in AVAILABLE:
            close = difflib.get_close_matches(name, AVAILABLE, 1)
            hint = f"did you mean {close[0]}?" if close else "see --list-passes"
            raise ConversionError(f"there is no pass {given!r}; {hint}")
        try:
            tidy = " ".join(re.sub(r"\s*=\s*", "=", options[1:-1]).replace(",", " ").split())
            (spec,) = parse_pipeline(f"{name}{{{tidy}}}")
            passes.append(AVAILABLE[name].from_pass_spec(spec))
        except (ArgSpecParseError, ValueError) as error:
            known = ", ".join(pipeline.option_names(AVAILABLE[name])) or "none"
            raise ConversionError(f"bad options {options} for {name}; it takes: {known}") from error
    return passes
