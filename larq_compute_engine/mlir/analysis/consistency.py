"""Checks that a file's declared shapes follow from its builtin ops.

LiteRT computes shapes afresh, so it runs files whose declarations are wrong. The passes rely on
them, and would change what such a file computes.
"""

import functools

from xdsl.dialects import builtin
from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.analysis import arithmetic, graph, layers, shapes
from larq_compute_engine.mlir.dialects import tfl, types
from larq_compute_engine.mlir.dialects.semantics import Window
from larq_compute_engine.mlir.dialects.types import Shape
from larq_compute_engine.mlir.errors import ConversionError


def check(module: builtin.ModuleOp) -> None:
    for function in graph.entry_functions(module):
        for op in function.body.block.ops:
            tensors = [value for value in (*op.operands, *op.results) if types.is_tensor(value)]
            # Tensors of unknown rank are among those with rare fields.
            if any(isinstance(types.as_tensor(v).encoding, types.ExtraAttr) for v in tensors):
                continue
            if len(op.results) == 1 and op.operands and not _is_consistent(op):
                *inputs, output = (str(list(types.shape(value))) for value in tensors)
                raise ConversionError(
                    f"the model is inconsistent: {graph.builtin_name(op)} "
                    f"'{tfl.name_of(op.results[0])}' cannot make shape {output} from "
                    f"{', '.join(inputs)} with its options"
                )


def _agree(first: Shape, second: Shape) -> bool:
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(a == b or min(a, b) < 0 for a, b in pairs)


def _is_consistent(op: Operation) -> bool:
    if not types.is_tensor(op.operands[0]):
        return True
    source, result = types.shape(op.operands[0]), types.shape(op.results[0])
    if op.name in arithmetic.ELEMENTWISE and op.name != "tfl.select":
        given = [types.shape(value) for value in op.operands]
        fits = all(_agree(shapes.broadcast(each, result), result) for each in given)
        sizes = [pair for each in given for pair in zip(each[::-1], result[::-1], strict=False)]
        stretches = all(a in (1, b) or min(a, b) < 0 for a, b in sizes)
        return fits and stretches and _agree(functools.reduce(shapes.broadcast, given), result)
    if op.name in shapes.RESHAPES:
        return _agree((shapes.product(source),), (shapes.product(result),))
    if op.name in ("tfl.pad", "tfl.padv2", "tfl.transpose"):
        return _is_rearranged(op, source, result)
    if op.name in ("tfl.space_to_batch_nd", "tfl.batch_to_space_nd"):
        block, amounts = map(types.shape, op.operands[1:])
        return len(block) == 1 and _agree(amounts, (*block, 2)) and len(source) == len(result)
    if op.name == "tfl.concatenation":
        return _is_joined(op, result)
    if op.name == "tfl.max_pool_2d":
        keys = ("filter_height", "filter_width", "stride_h", "stride_w")
        height, width, down, across = (tfl.get(op, key, 0) for key in keys)
        window = Window((height, width), (down, across))
        return _slides(op, window, op.operands[0]) and _agree(source[3:], result[3:])
    if op.name in ("tfl.conv_2d", "tfl.depthwise_conv_2d", "tfl.fully_connected"):
        layer = layers.layer(op)
        return layer is not None and _is_sound(layer)
    return True


def _is_rearranged(op: Operation, source: Shape, result: Shape) -> bool:
    if (array := tfl.stored(op.operands[1])) is None:
        return len(source) == len(result)
    if array.dtype.kind != "i":
        return False
    if op.name == "tfl.transpose":
        order = [axis + len(source) * (axis < 0) for axis in array.reshape(-1).tolist()]
        valid = array.ndim == 1 and sorted(order) == list(range(len(source)))
        return valid and _agree(tuple(source[axis] for axis in order), result)
    if array.shape != (len(source), 2):
        return False
    sizes = zip(source, array.sum(1).tolist(), strict=True)
    return _agree(tuple(size if size < 0 else size + added for size, added in sizes), result)


def _is_joined(op: Operation, result: Shape) -> bool:
    axis = tfl.get(op, "axis", 0)
    if not (-len(result) <= axis < len(result) and all(map(types.is_tensor, op.operands))):
        return False
    parts = [types.shape(value) for value in op.operands]
    free = tuple(-1 if index == axis % len(result) else size for index, size in enumerate(result))
    if not all(_agree(part, free) for part in parts):
        return False
    lengths = [part[axis] for part in parts]
    return -1 in lengths or result[axis] in (-1, sum(lengths))


def _slides(op: Operation, window: Window, image: SSAValue) -> bool:
    source, padding = types.shape(image), tfl.get(op, "padding", "SAME")
    sizes = (*window.size, *window.stride, *window.dilation)
    if len(source) != 4 or min(sizes) < 1 or padding not in ("SAME", "VALID"):
        return False
    lengths = [window.output_length(axis, source[axis + 1], padding) for axis in (0, 1)]
    return _agree((source[0], *lengths, -1), types.shape(op.results[0]))


def _is_sound(layer: layers.Layer) -> bool:
    source, kernel, result = map(types.shape, (layer.input, layer.filter, layer.output))
    if -1 in kernel:
        return True
    if not (source and result) or 0 in kernel:
        return False
    if result[-1] not in (-1, kernel[layer.output_axis]):
        return False
    if layer.kind == "dense":
        rows = shapes.product(result[:-1])
        return _agree((shapes.product(source),), (shapes.product((rows, kernel[-1])),))
    if layer.kind == "depthwise":
        divides = kernel[0] == 1 and source[3] != 0 and kernel[3] % source[3] == 0
    else:
        divides = source[3] < 0 or (source[3] > 0 and source[3] % kernel[3] == 0)
    return divides and _slides(layer.op, layer.window, layer.input)
