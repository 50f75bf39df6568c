"""MLIR text in and out, and verification with one-line errors."""

import io
import math

from xdsl.context import Context
from xdsl.dialects import builtin, func
from xdsl.ir import Attribute
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import MultipleSpansParseError, ParseError, VerifyException

from larq_compute_engine.mlir.dialects import lq, tfl, types
from larq_compute_engine.mlir.errors import ConversionError

# Longer constants print as hexadecimal, without being unpacked into Python numbers first.
_LISTED_ELEMENTS = 100


def context() -> Context:
    result = Context()
    for dialect in (builtin.Builtin, func.Func, tfl.TFL, lq.LQ):
        result.load_dialect(dialect)
    return result


def parse(source: str, name: str = "<text>") -> builtin.ModuleOp:
    try:
        module = Parser(context(), source, name).parse_module()
    except ParseError as error:
        where = error.span.get_location()
        detail = error.ref_text if isinstance(error, MultipleSpansParseError) else None
        message = " ".join(filter(None, (error.msg, detail)))
        raise ConversionError(f"{name}:{where.line}:{where.col + 1}: {message}") from error
    except (VerifyException, ValueError) as error:
        raise ConversionError(f"{name}: {error}") from error
    for function in module.ops:
        if not isinstance(function, func.FuncOp) or len(function.body.blocks) != 1:
            raise ConversionError(f"{name}: expected only func.func ops, each with one block")
        if function.get_return_op() is None:
            raise ConversionError(f"{name}: @{function.sym_name.data} does not end in func.return")
    verify(module)
    return module


def verify(module: builtin.ModuleOp) -> None:
    """As `module.verify()`, which would put the whole module, weights and all, in its error."""
    for function in module.ops:
        for op in function.walk():
            try:
                op.verify_()
            except VerifyException as error:
                name = tfl.name_of(op.results[0]) if op.results else ""
                label = f"{op.name} '{name}'" if name else op.name
                raise ConversionError(f"invalid {label}: {error}") from error


class _Printer(Printer):
    elide_above: int | None = None

    def print_attribute(self, attribute: Attribute) -> None:
        if not isinstance(attribute, builtin.DenseIntOrFPElementsAttr):
            return super().print_attribute(attribute)
        count = math.prod(types.shape(attribute.type))
        if self.elide_above is not None and count > self.elide_above:
            return self.print_string(f"dense_resource<__elided__> : {attribute.type}")
        if count > _LISTED_ELEMENTS:
            data = attribute.data.data.hex().upper()
            return self.print_string(f'dense<"0x{data}"> : {attribute.type}')
        return super().print_attribute(attribute)


def render(module: builtin.ModuleOp, elide_above: int | None = None) -> str:
    """Prints a module, without the data of constants that have more than `elide_above` elements."""
    stream = io.StringIO()
    printer = _Printer(stream)
    printer.elide_above = elide_above
    printer.print_op(module)
    return stream.getvalue() + "\n"
