"""Trains a small binarized network on Fashion-MNIST, and saves it with some test images."""

import argparse
import os
from pathlib import Path

# Larq is built on Keras 2, which TensorFlow uses only if told so before it is imported.
os.environ["TF_USE_LEGACY_KERAS"] = "1"

import larq
import numpy as np
import tf_keras as keras

from examples.fashion_mnist import dataset

BATCH_SIZE = 64
SAMPLE_COUNT = 500


def binary_block(x: keras.Input, channels: int, *, pool: bool = False) -> keras.Input:
    """A binary 3x3 convolution, with a real-valued shortcut where the shapes allow one."""
    y = larq.layers.QuantConv2D(
        channels,
        3,
        padding="same",
        pad_values=1.0,
        input_quantizer="ste_sign",
        kernel_quantizer="ste_sign",
        kernel_constraint="weight_clip",
        use_bias=False,
    )(x)
    if pool:
        y = keras.layers.MaxPool2D()(y)
    y = keras.layers.BatchNormalization(momentum=0.9)(y)
    return keras.layers.Add()([x, y]) if x.shape[1:] == y.shape[1:] else y


def build_model() -> keras.Model:
    """Takes pixels from 0 to 255. As usual, the first and last layers keep real weights."""
    image = keras.Input((28, 28, 1), name="image")
    x = keras.layers.Rescaling(1 / 255)(image)
    x = keras.layers.Conv2D(32, 4, strides=2, padding="same", use_bias=False)(x)
    x = keras.layers.BatchNormalization(momentum=0.9)(x)
    x = binary_block(x, 32)
    x = binary_block(x, 64, pool=True)
    x = binary_block(x, 64)
    x = binary_block(x, 128)
    x = keras.layers.ReLU()(x)
    x = keras.layers.MaxPool2D(3, strides=2)(x)
    x = keras.layers.Flatten()(x)
    probabilities = keras.layers.Dense(10, activation="softmax", name="probabilities")(x)
    return keras.Model(image, probabilities, name="fashion_mnist")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data set's four .gz files")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--output", type=Path, default=dataset.HERE, help="the folder to write to")
    args = parser.parse_args()

    images, labels = dataset.read_split(args.data, "train")
    test_images, test_labels = dataset.read_split(args.data, "t10k")
    args.output.mkdir(parents=True, exist_ok=True)

    keras.utils.set_random_seed(0)
    model = build_model()
    # Binary weights keep flipping until the learning rate is near zero.
    schedule = keras.optimizers.schedules.CosineDecay(3e-3, args.epochs * len(images) // BATCH_SIZE)
    model.compile(
        keras.optimizers.legacy.Adam(schedule), "sparse_categorical_crossentropy", ["accuracy"]
    )
    model.fit(images, labels, batch_size=BATCH_SIZE, epochs=args.epochs, verbose=2)
    _, accuracy = model.evaluate(test_images, test_labels, verbose=0)
    print(f"Test accuracy: {accuracy:.2%}")

    model.save(args.output / dataset.MODEL.name, include_optimizer=False)
    np.save(args.output / dataset.SAMPLE_IMAGES.name, test_images[:SAMPLE_COUNT])
    np.save(args.output / dataset.SAMPLE_LABELS.name, test_labels[:SAMPLE_COUNT])


if __name__ == "__main__":
    main()
