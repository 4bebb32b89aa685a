"""Starts the suite quickly, and leaves out the tests that have nothing to work on."""

import gc
import os
import threading
from importlib.util import find_spec

import pytest

from onnx_conformance.cases import model
from onnx_conformance.optimizers import REFERENCE
from onnx_conformance.oracle import why_unrunnable
from onnx_conformance.suite.session import session_of

_OWN_FILES = "test_own_files.py"


def pytest_configure(config):
    """The oracle's process starts while the optimizer's does, and the tests are collected."""
    options = config.option
    if not (options.collectonly or options.help or getattr(options, "tx", None)):
        probe = model("(float[1] x) => (y) { y = Relu(x) }")()
        threading.Thread(target=why_unrunnable, args=[probe]).start()


def pytest_collect_file():
    """Collecting the tests makes many objects, and no garbage."""
    gc.disable()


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
    gc.enable()


def pytest_sessionfinish():
    """pytest collects garbage five times on exit, which takes seconds over thousands of tests."""
    gc.freeze()


def _applies(collector, name):
    options = session_of(collector.config).options
    if not name.startswith("test_") or isinstance(collector, pytest.Class):
        return True
    if collector.path.name == _OWN_FILES:
        return name != "test_golden" or options.golden_dir is not None
    if name == "test_pin_is_the_export" and find_spec("torch") is None:
        return False
    # The other plain tests are about the reference and its models, and stand outside the gate.
    return options.optimizer in (None, REFERENCE)
