"""Runs a converted model on NumPy arrays."""

import ctypes
import os
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
from ai_edge_litert import interpreter as litert

from larq_compute_engine.errors import InputError, ModelError
from larq_compute_engine.tflite.python.batching import Batch, Batcher
from larq_compute_engine.tflite.python.delegate import kernel_of, load_delegate
from larq_compute_engine.tflite.python.model_file import ModelSource, read_model
from larq_compute_engine.tflite.python.tensors import Array, Shape, TensorSpec


class Interpreter:
    """A model loaded into LiteRT, with its binary layers on our kernels.

    It can be pickled, and releases the GIL while it computes. Threads that share one take turns;
    give each its own to run them in parallel. It may be used after a fork.

    Args:
        flatbuffer_model: A .tflite model, as bytes or a path.
        num_threads: How many threads one run uses, from 1 to 256.
        use_reference_bconv: Whether to use the slow, plain implementation of the binary layers.
        use_indirect_bgemm: Has no effect. It chooses between two engines of LCE 0.16.
        use_xnnpack: Whether float and int8 layers run on XNNPACK, or on LiteRT's slower kernels.
    """

    def __init__(
        self,
        flatbuffer_model: ModelSource,
        num_threads: int = 1,
        use_reference_bconv: bool = False,
        use_indirect_bgemm: bool = False,
        use_xnnpack: bool = True,
    ) -> None:
        model = read_model(flatbuffer_model)
        self._arguments = (model, num_threads, use_reference_bconv, use_indirect_bgemm, use_xnnpack)
        self._load()
        self._batcher = Batcher(self._inputs, self._outputs)
        self._lock = threading.Lock()
        _LIVE.add(self)

    def _load(self) -> None:
        model, num_threads, use_reference_bconv, _, use_xnnpack = self._arguments
        self._delegate = load_delegate(num_threads, use_reference_bconv=use_reference_bconv)
        resolvers = litert.OpResolverType
        resolver = resolvers.BUILTIN if use_xnnpack else resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        try:
            host = litert.Interpreter(
                model_content=model,
                experimental_delegates=[self._delegate],
                # XNNPACK's threads spin, so more of them than CPUs is many times slower.
                num_threads=min(int(num_threads), _available_cpus()),
                experimental_op_resolver_type=resolver,
            )
            host.allocate_tensors()
            self._inputs = [TensorSpec.from_details(d) for d in host.get_input_details()]
            self._outputs = [TensorSpec.from_details(d) for d in host.get_output_details()]
        except (RuntimeError, ValueError) as error:
            raise ModelError(f"cannot load the model: {_cause(error)}") from error
        self._litert = host
        self._allocated_shapes: list[Shape] | None = self.input_shapes

    def _forget_threads(self) -> None:
        """A forked child lacks XNNPACK's workers, and any thread that was running the model."""
        if self._arguments[1] > 1 or self._lock.locked():
            # Running or destroying it would wait for them for ever, so it is never freed.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._litert))
            self._litert = None
            self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    @property
    def kernel(self) -> str:
        """The name of the kernel that runs the binary layers."""
        return kernel_of(self._delegate)

    @property
    def input_names(self) -> list[str]:
        return [spec.name for spec in self._inputs]

    @property
    def input_types(self) -> list[np.dtype[Any]]:
        return [spec.dtype for spec in self._inputs]

    @property
    def input_shapes(self) -> list[Shape]:
        """The shapes that the file declares, batch axis included."""
        return [spec.shape for spec in self._inputs]

    @property
    def input_scales(self) -> list[float | None]:
        """The quantization scales; None for an input that is not quantized."""
        return [spec.scale for spec in self._inputs]

    @property
    def input_zero_points(self) -> list[int | None]:
        return [spec.zero_point for spec in self._inputs]

    @property
    def output_names(self) -> list[str]:
        return [spec.name for spec in self._outputs]

    @property
    def output_types(self) -> list[np.dtype[Any]]:
        return [spec.dtype for spec in self._outputs]

    @property
    def output_shapes(self) -> list[Shape]:
        """The shapes that follow from `input_shapes`."""
        return [spec.shape for spec in self._outputs]

    @property
    def output_scales(self) -> list[float | None]:
        """The quantization scales; None for an output that is not quantized."""
        return [spec.scale for spec in self._outputs]

    @property
    def output_zero_points(self) -> list[int | None]:
        return [spec.zero_point for spec in self._outputs]

    def predict(self, x: Any, verbose: int = 0) -> Any:
        """Runs the model on any number of samples.

        Args:
            x: An array of samples, a list with such an array for each input, or an iterator of
                single samples. One sample may come without its batch axis.
            verbose: 1 shows a progress bar on stderr.

        Returns:
            An array with the samples' results along its first axis, or a list of such arrays if
            the model has several outputs.

        Raises:
            InputError: `x` has the wrong shape, or its type cannot be converted without loss.
        """
        if not verbose and len(self._inputs) == 1 and self._inputs[0].is_ready(x):
            # The general path costs tens of microseconds, as much as a small model does.
            outputs = self._run(Batch([x], len(x)))
        else:
            count, batches = self._batcher.split(x)
            shown = _with_progress(batches, count) if verbose else batches
            runs = [self._run(batch) for batch in shown]
            outputs = [_gather(s, [run[i] for run in runs]) for i, s in enumerate(self._outputs)]
        return outputs[0] if len(outputs) == 1 else outputs

    def _run(self, batch: Batch) -> list[Array]:
        shapes = [array.shape for array in batch.arrays]
        with self._lock:
            if self._litert is None:
                self._load()
            try:
                if shapes != self._allocated_shapes:
                    self._resize(shapes)
                for spec, array in zip(self._inputs, batch.arrays, strict=True):
                    self._litert.set_tensor(spec.index, array)
                self._litert.invoke()
                results = [self._litert.get_tensor(spec.index) for spec in self._outputs]
            except (RuntimeError, ValueError) as error:
                raise ModelError(
                    f"cannot run the model on inputs of shape {shapes}: {_cause(error)}"
                ) from error
        return [result[: batch.samples] for result in results] if batch.padding else results

    def _resize(self, shapes: list[Shape]) -> None:
        self._allocated_shapes = None  # Should this fail, the next run must resize again.
        for spec, shape in zip(self._inputs, shapes, strict=True):
            self._litert.resize_tensor_input(spec.index, shape)
        self._litert.allocate_tensors()
        self._allocated_shapes = shapes


_LIVE: weakref.WeakSet[Interpreter] = weakref.WeakSet()


def _after_fork() -> None:
    for interpreter in _LIVE:
        interpreter._forget_threads()


os.register_at_fork(after_in_child=_after_fork)


def _available_cpus() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _gather(spec: TensorSpec, results: list[Array]) -> Array:
    if len(results) == 1:
        return results[0]
    if not results:
        return np.empty((0, *spec.shape[1:]), spec.dtype)
    if len(shapes := {result.shape[1:] for result in results}) > 1:
        raise InputError(
            f"the samples give output {spec.name!r} different shapes, {sorted(shapes)}, which "
            "cannot form one array; call predict() once for each size"
        )
    return np.concatenate(results) if results[0].ndim else np.stack(results)


def _with_progress(batches: Iterator[Batch], count: int | None) -> Iterator[Batch]:
    from rich import console, progress  # Takes longer to import than a model takes to load.

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    stderr = console.Console(stderr=True)
    with progress.Progress(*columns, console=stderr, redirect_stdout=False) as bar:
        task = bar.add_task("", total=count)
        for batch in batches:
            yield batch
            bar.advance(task, batch.samples)


def _cause(error: Exception) -> str:
    text = " ".join(str(error).split())
    if "not a valid Flatbuffer" in text:
        return "the file is truncated or damaged"
    return text or "there is not enough memory"
