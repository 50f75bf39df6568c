"""Builds small Larq models with random weights. Importing this selects Keras 2."""

import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import larq
import numpy as np
import tensorflow as tf
import tf_keras as keras

layers = keras.layers
BINARY = {"input_quantizer": "ste_sign", "kernel_quantizer": "ste_sign", "use_bias": False}


def conv(filters=16, size=3, **options):
    options = BINARY | {"padding": "same", "pad_values": 1.0} | options
    return larq.layers.QuantConv2D(filters, size, **options)


def conv1d(filters=16, size=3, **options):
    return larq.layers.QuantConv1D(filters, size, **BINARY | options)


def dense(units=10, **options):
    return larq.layers.QuantDense(units, **BINARY | options)


def depthwise(size=3, **options):
    usual = {"input_quantizer": "ste_sign", "depthwise_quantizer": "ste_sign", "padding": "same"}
    return larq.layers.QuantDepthwiseConv2D(size, **usual | options)


def separable(filters=16, size=3, kind=larq.layers.QuantSeparableConv2D, **options):
    roles = ("input_quantizer", "depthwise_quantizer", "pointwise_quantizer")
    return kind(filters, size, **dict.fromkeys(roles, "ste_sign") | {"padding": "same"} | options)


def bare(make=conv, *arguments, **options):
    """A layer without an input quantizer of its own."""
    if make is conv:
        options = {"pad_values": 0.0} | options
    return make(*arguments, input_quantizer=None, **options)


def norm(**options):
    return layers.BatchNormalization(momentum=0.0, **options)


def sign(x):
    return larq.quantizers.SteSign()(x)


def where(x):
    return tf.where(x >= 0, 1.0, -1.0)


def fake_quant(limit=3.0, low=None):
    low = -limit if low is None else low
    return lambda x: tf.quantization.fake_quant_with_min_max_vars(x, low, limit)


def chain(*steps):
    def apply(x):
        for step in steps:
            x = step(x)
        return x

    return apply


def samples(shape, count=4, seed=1):
    sizes = [9 if size is None else size for size in shape]
    return np.random.default_rng(seed).normal(size=(count, *sizes)).astype(np.float32)


def build(network, shape, seed=0):
    """Batch norms get scales of both signs and the statistics of one batch."""
    keras.backend.clear_session()
    keras.utils.set_random_seed(seed)
    x = keras.Input(shape)
    model = keras.Model(x, network(x))
    random = np.random.default_rng(seed)
    for weight in model.weights:
        if any(word in weight.name for word in ("gamma", "beta", "bias", "alpha", "shift")):
            weight.assign(random.normal(0.2, 0.6, weight.shape))
    model(samples(shape, 8, seed), training=True)
    return model
