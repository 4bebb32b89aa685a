import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from onnx_conformance.process.deadline import OutOfTime, call_within


def spin():
    while True:
        pass


def swallow_once():
    with suppress(OutOfTime):
        spin()
    spin()


@pytest.mark.parametrize("function", [spin, swallow_once])
def test_a_function_is_stopped_in_any_thread(function):
    with ThreadPoolExecutor(1) as pool, pytest.raises(OutOfTime):
        pool.submit(call_within, 0.01, function).result()


def test_nothing_is_raised_once_the_call_is_over():
    assert call_within(math.inf, lambda: 7) == 7
    for step in range(50):
        with suppress(OutOfTime):
            call_within(step * 2e-5, lambda: time.sleep(5e-4))
        time.sleep(1e-3)
