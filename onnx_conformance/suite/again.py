"""The shell line that runs one case again."""

import glob
import os
import shlex

import pytest

from onnx_conformance import registry
from onnx_conformance.files.relative import with_relative_paths
from onnx_conformance.results import Result
from onnx_conformance.suite.collection import is_in_the_suite
from onnx_conformance.suite.session import session_of

PLUGIN = "onnx_conformance.plugin"
_OF_THE_RESULT = (
    "optimizer",
    "optimizer_python",
    "optimizer_timeout",
    "in_process",
    "models",
    "golden_dir",
    "hypothesis_profile",
    "hypothesis_seed",
)
_OF_THE_GATE = ("baseline", "against", "against_python")


def again_line(item: pytest.Item, result: Result, is_miss: bool = False) -> str:
    """A fault fails by itself, and so needs none of the gate's flags."""
    session = session_of(item.config)
    names = _OF_THE_RESULT + (_OF_THE_GATE if result.verdict == "undecided" else ())
    transform, case = map(glob.escape, result.key)
    words = [*_program(item), f"--transform={transform}", f"--case={case}"]
    for name in names:
        if value := getattr(session.options, name, None):
            flag = f"--{name.replace('_', '-')}"
            words.append(flag if value is True else f"{flag}={value}")
    words += [*session.rules.flags(), *session.target.flags()]
    words += [f"--require={transform}"] if is_miss else []
    return shlex.join(map(with_relative_paths, words))


def _program(item: pytest.Item) -> list[str]:
    config, ours = item.config, ["onnx-conformance", "test"]
    # Without the command, a conftest.py or an ini file has loaded the plugin.
    is_ours = config.invocation_params.args[:2] == ("-p", PLUGIN)
    if is_in_the_suite(item):
        is_checkout = config.invocation_params.dir == registry.folder("test_transforms").parent
        return ["pytest"] if is_checkout and not is_ours else ours
    file = os.path.relpath(item.path, config.invocation_params.dir)
    test = f"{file}::{item.nodeid.partition('::')[2].partition('[')[0]}"
    return [*(ours if is_ours or PLUGIN in config.invocation_params.args else ["pytest"]), test]
