"""Random networks agree with Keras, layer for layer, and all their binary layers stay binary.

A longer search: LCE_NETWORKS=500 pytest property_test.py
"""

import os
import random

import numpy as np
import pytest

from larq_compute_engine.mlir import conversion
from larq_compute_engine.mlir.options import Options
from larq_compute_engine.mlir.target import Target
from larq_compute_engine.mlir.tests import larq_models as zoo
from larq_compute_engine.mlir.tests import running
from larq_compute_engine.mlir.tests.larq_models import larq, layers, tf
from larq_compute_engine.mlir.verification.verify import verify

SEEDS = range(int(os.environ.get("LCE_NETWORKS", "20")))
# With one channel, the stock converter writes some layers as a plain MUL.
WIDTHS = (3, 6, 16, 32, 33, 64)
QUANTIZERS = (
    lambda: zoo.sign,
    lambda: zoo.where,
    zoo.Shifted,
    larq.quantizers.ApproxSign,
    larq.quantizers.SteHeaviside,
    larq.quantizers.MagnitudeAwareSign,
    lambda: larq.quantizers.DoReFa(1),
    lambda: lambda x: -0.5 * zoo.sign(x),
    lambda: lambda x: zoo.sign(x) * tf.reduce_mean(tf.abs(x)),
)


def moved(r, x):
    """`x`, or something that only moves or picks its elements."""
    rank, choices = len(x.shape), [layers.Activation("linear")] * 3
    if rank > 2 and min(x.shape[1:-1]) > 2:
        pool = layers.MaxPool2D if rank == 4 else layers.MaxPool1D
        choices += [pool(r.choice([2, 3]), r.choice([1, 2]), r.choice(["same", "valid"]))] * 2
    if rank == 4:
        choices += [layers.Permute((2, 1, 3))]
    return r.choice(choices)(x)


def binary_layer(r, x):
    kind = r.choice(["conv", "conv", "conv", "depthwise", "separable", "dense", "flatten"])
    kernel = r.choice(["ste_sign", "ste_sign", "magnitude_aware_sign", "ste_heaviside"])
    common = {"use_bias": r.random() < 0.3, "activation": r.choice([None, None, "relu", "relu6"])}
    rank, channels = len(x.shape), x.shape[-1]
    if rank == 2 or kind in ("dense", "flatten"):
        x = layers.Flatten()(x) if kind == "flatten" else x
        return zoo.bare(zoo.dense, r.choice(WIDTHS), kernel_quantizer=kernel, **common)(x)
    size = tuple(r.choice([1, 2, 3]) for _ in range(rank - 2))
    common[r.choice(["strides", "dilation_rate"])] = r.choice([1, 1, 2])
    common["padding"] = "same" if min(x.shape[1:-1]) < 5 else r.choice(["same", "same", "valid"])
    common["pad_values"] = r.choice([0.0, 1.0, -1.0]) if common["padding"] == "same" else 0.0
    if kind == "depthwise" and rank == 4:
        return zoo.bare(zoo.depthwise, size, depth_multiplier=r.choice([1, 2]), **common)(x)
    if kind == "separable" and rank == 4:
        return zoo.bare(zoo.separable, r.choice(WIDTHS), size, **common)(x)
    groups = r.choice([n for n in (1, 1, 1, 2, 3) if channels % n == 0])
    make, filters = zoo.conv if rank == 4 else zoo.conv1d, groups * r.choice(WIDTHS)
    return zoo.bare(make, filters, size, groups=groups, kernel_quantizer=kernel, **common)(x)


def block(r, x):
    y = moved(r, binary_layer(r, moved(r, r.choice(QUANTIZERS)()(x))))
    y = zoo.norm(scale=r.random() < 0.7, epsilon=1.0)(
        y
    )  # A constant channel must not magnify noise.
    y = r.choice([tf.identity] * 3 + [layers.PReLU(shared_axes=[*range(1, len(y.shape) - 1)])])(y)
    return x + y if x.shape[1:] == y.shape[1:] and r.random() < 0.7 else y


@pytest.mark.parametrize("seed", SEEDS)
def test_random_network(seed):
    r = random.Random(seed)
    shape = (*(r.randint(5, 11) for _ in range(r.choice([2, 2, 2, 1]))), r.choice(WIDTHS))
    depth, target = r.randint(2, 4), r.choice([Target(compatible=True), Target(xcore=True)])
    model = zoo.build(zoo.chain(*[lambda x: block(r, x)] * depth), shape, seed)
    source = zoo.float_file(model, dynamic_batch=r.random() < 0.3)
    inputs = zoo.samples(shape, 4, seed)

    result = conversion.convert(source, Options())
    assert result.report.problems == []
    assert running.binary_layers(result.model) == depth
    assert conversion.convert(result.model, Options()).model == result.model
    for converted in (result.model, conversion.convert(source, Options(target)).model):
        verdict = verify(source, converted, running.interpreter, [inputs])
        assert (verdict.layer, verdict.mismatch) == (None, None)
        # Rounding may flip a sign near zero for one input, but a fault spoils them all.
        pairs = [(running.run(converted, x), model(x).numpy()) for x in inputs[:, None]]
        assert sum(np.allclose(*pair, rtol=1e-3, atol=1e-3) for pair in pairs) >= 3
