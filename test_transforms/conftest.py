"""Leaves out the tests that have nothing to work on, so that a skip always means `undecided`."""

import gc
import os
from importlib.util import find_spec

import pytest

from onnx_conformance.optimizers.reference import REFERENCE
from onnx_conformance.suite.session import golden_store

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


def pytest_sessionfinish():
    """pytest collects garbage five times on exit, which takes seconds over thousands of tests."""
    gc.freeze()


def _applies(collector, name):
    config = collector.config
    match name:
        case "test_golden" if collector.path.name == _OWN_FILES:
            return config.option.golden_dir is not None
        case "test_golden":
            return golden_store(config) is not None
        case "test_varied":
            return find_spec("torch") and collector.obj.torch_modules()
        case "test_pin_is_the_export":
            return find_spec("torch") and config.option.optimizer == REFERENCE
        case "test_pin_runs":
            return config.option.optimizer == REFERENCE
    return True
