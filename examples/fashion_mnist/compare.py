"""Converts the trained network, and compares it with what the stock TFLite converter makes."""

import argparse
import os
import statistics
import time
from pathlib import Path
from typing import Any

# Larq is built on Keras 2, which TensorFlow uses only if told so before it is imported.
os.environ["TF_USE_LEGACY_KERAS"] = "1"

import numpy as np
from numpy.typing import NDArray

import larq_compute_engine as lce
from examples.fashion_mnist import dataset
from larq_compute_engine.logs import hidden_logs


def load_keras_model() -> Any:
    import larq  # noqa: F401 (importing it tells Keras about its layers)
    import tf_keras

    return tf_keras.models.load_model(dataset.MODEL, compile=False)


def convert_to_float(model: Any) -> bytes:
    """The stock converter knows no binary ops: it stores and computes every ±1 as a float."""
    import tensorflow as tf

    function = tf.function(model).get_concrete_function(tf.TensorSpec((1, *model.input_shape[1:])))
    return bytes(tf.lite.TFLiteConverter.from_concrete_functions([function]).convert())


def accuracy(probabilities: NDArray[np.float32], labels: NDArray[np.uint8]) -> float:
    return float(np.mean(probabilities.argmax(axis=1) == labels))


def latencies(interpreters: list[lce.Interpreter], image: NDArray[np.float32]) -> list[float]:
    """Median seconds for one image. The models take turns, so that a busy machine slows all."""
    times: list[list[float]] = [[] for _ in interpreters]
    for _ in range(10):
        for interpreter, samples in zip(interpreters, times, strict=True):
            for _ in range(50):
                start = time.perf_counter()
                interpreter.predict(image)
                samples.append(time.perf_counter() - start)
    return [statistics.median(samples) for samples in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the data set's folder (default: 500 images)")
    parser.add_argument("--output", type=Path, help="where to keep the converted model")
    args = parser.parse_args()

    pixels, labels = dataset.read_split(args.data, "t10k") if args.data else dataset.read_sample()
    images = pixels.astype(np.float32)

    print(f"Converting {os.path.relpath(dataset.MODEL)}", flush=True)
    with hidden_logs():
        model = load_keras_model()
        files = {"Float TFLite": convert_to_float(model), "LCE": lce.convert_keras_model(model)}
        interpreters = [lce.Interpreter(file) for file in files.values()]
        keras_accuracy = accuracy(model.predict(images, batch_size=250, verbose=0), labels)
    seconds = latencies(interpreters, images[:1])

    print(f"\n{'':<14}{'Size':>10}{'Accuracy':>11}{'Latency':>12}")
    print(f"{'Keras':<14}{'':>10}{keras_accuracy:>11.2%}")
    for (name, file), interpreter, latency in zip(
        files.items(), interpreters, seconds, strict=True
    ):
        score = accuracy(interpreter.predict(images), labels)
        print(f"{name:<14}{len(file) / 1e3:>7.0f} kB{score:>11.2%}{latency * 1e3:>9.3f} ms")
    print(
        f"\nLCE is {len(files['Float TFLite']) / len(files['LCE']):.1f}× smaller and "
        f"{seconds[0] / seconds[1]:.1f}× as fast ({len(images):,} test images; latency of one "
        f"image on one thread, kernel {interpreters[1].kernel})."
    )
    if args.output:
        args.output.parent.mkdir(parents=True, exist_ok=True)
        args.output.write_bytes(files["LCE"])
        print(f"The converted model is {args.output.absolute()}")


if __name__ == "__main__":
    main()
