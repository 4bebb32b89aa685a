"""The shell line that runs one case again."""

import glob

import pytest

from onnx_conformance import registry
from onnx_conformance.files.relative import relative_path
from onnx_conformance.files.shell import command_line
from onnx_conformance.results import Result
from onnx_conformance.suite.collection import is_in_the_suite
from onnx_conformance.suite.session import session_of

PLUGIN = "onnx_conformance.plugin"
_OF_THE_GATE = ("--baseline=", "--against=", "--against-python=")


def again_line(item: pytest.Item, result: Result, is_miss: bool = False) -> str:
    """A fault fails by itself, and so needs none of the gate's flags."""
    transform, case = map(glob.escape, result.key)
    words = [*_program(item), f"--transform={transform}", f"--case={case}"]
    for flag in session_of(item.config).flags:
        if result.verdict == "undecided" or not flag.startswith(_OF_THE_GATE):
            words.append(flag)
    return command_line([*words, f"--require={transform}"] if is_miss else words)


def _program(item: pytest.Item) -> list[str]:
    config, ours = item.config, ["onnx-conformance", "test"]
    # Without the command, a conftest.py or an ini file has loaded the plugin.
    is_ours = config.invocation_params.args[:2] == ("-p", PLUGIN)
    if is_in_the_suite(item):
        is_checkout = config.invocation_params.dir == registry.folder("test_transforms").parent
        return ["pytest"] if is_checkout and not is_ours else ours
    test = f"{relative_path(item.path)}::{item.nodeid.partition('::')[2].partition('[')[0]}"
    return [*(ours if is_ours or PLUGIN in config.invocation_params.args else ["pytest"]), test]
