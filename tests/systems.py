"""What the tests need of the operating system, and marks for what Windows lacks."""

import sys

import pytest

IS_WINDOWS = sys.platform == "win32"


def not_on_windows(lacks):
    return pytest.mark.skipif(IS_WINDOWS, reason=f"Windows has no {lacks}")
