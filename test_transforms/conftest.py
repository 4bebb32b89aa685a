"""Leaves out the tests that have nothing to work on, so that a skip always means `undecided`."""

import gc
import os
from importlib.util import find_spec

import pytest

from onnx_conformance.optimizers import REFERENCE

_OWN_FILES = "test_own_files.py"


def pytest_ignore_collect(collection_path, config):
    if collection_path.name == _OWN_FILES and config.option.models is None:
        return True
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector, name):
    return None if _applies(collector, name) else []


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """A strategy takes as long as a hundred cases, so by default an idle worker steals tests."""
    from xdist.scheduler import WorkStealingScheduling

    words = [*config.invocation_params.args, os.environ.get("PYTEST_ADDOPTS", "")]
    is_default = config.option.dist == "load" and not any("--dist" in str(it) for it in words)
    return WorkStealingScheduling(config, log) if is_default else None


def pytest_collection_finish():
    """The collected tests stay to the end, so no garbage collection need look at them again."""
    gc.freeze()


def pytest_sessionfinish():
    """pytest collects garbage five times on exit, which takes seconds over thousands of tests."""
    gc.freeze()


def _applies(collector, name):
    options = collector.config.option
    if not name.startswith("test_") or isinstance(collector, pytest.Class):
        return True
    if collector.path.name == _OWN_FILES:
        return name != "test_golden" or options.golden_dir is not None
    if name == "test_pin_is_the_export" and find_spec("torch") is None:
        return False
    # The other plain tests are about the reference and its models, and stand outside the gate.
    return options.optimizer in (None, REFERENCE)
