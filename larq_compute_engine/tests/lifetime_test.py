"""Interpreters in many threads, in forked processes, and in great numbers."""

import gc
import multiprocessing
import resource
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import larq_compute_engine as lce
from larq_compute_engine.tflite.python.tests import models

SHAPE = (1, 40, 40, 64)
MODEL = models.binary_convolution(SHAPE)
X = models.random(*SHAPE)
Y = models.binary_convolution_of(X)


def create_run_and_destroy(cycles):
    for cycle in range(cycles):
        assert_array_equal(lce.Interpreter(MODEL, num_threads=1 + cycle % 2).predict(X), Y)


def test_interpreters_in_eight_threads():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create_run_and_destroy, [10] * 8))


@pytest.mark.parametrize("threads", [1, 2])
def test_an_interpreter_runs_and_dies_in_a_forked_child(threads):
    # It is large enough for XNNPACK to use its threads too.
    x = models.random(1, 200, 200, 64)
    y = models.binary_convolution_of(x)
    interpreters = [lce.Interpreter(models.binary_convolution(x.shape), num_threads=threads)]
    interpreters[0].predict(x)

    def child():
        right = np.array_equal(interpreters.pop().predict(x), y)
        gc.collect()
        sys.exit(0 if right else 1)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(30)
    assert process.exitcode == 0
    assert_array_equal(interpreters[0].predict(x), y)


def test_a_thousand_interpreters_leave_no_memory_behind():
    def peak_bytes():
        unit = 1 if sys.platform == "darwin" else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit

    def child():
        create_run_and_destroy(100)
        before = peak_bytes()
        create_run_and_destroy(1000)
        # The weights alone would come to 4 MB.
        assert peak_bytes() - before < 2 << 20

    # A child starts with a peak of its own.
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0
