"""Runs a page's `sh` and `python` blocks in order, as a reader would."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import onnx

from onnx_conformance.cases import model, weights

_BLOCK = re.compile(r"^( *)```(sh|python)\n(.*?)^\1```", re.DOTALL | re.MULTILINE)
_FILE_NAME = re.compile(r"# (\S+\.py)\n")
# These set the project up or run all of its tests, which is what is running now.
_SETTING_UP = ("make ", "pip ", "git ")
_SELECTION = re.compile(r"--transform|--case|test \S+\.py")
_ONE_CASE = "-k 'oblong_weights and rewrite'"
_SAMPLE = model(
    """(float[N,3,H,W] input) => (y) {
        c = Conv(input, w)  s = Add(c, b)  y = Clip(s, low, high)
    }""",
    w=weights(2, 3, 1, 1),
    b=weights(2, 1, 1),
    low=0.0,
    high=6.0,
)


def blocks(page):
    found = _BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, textwrap.dedent(text)) for _, language, text in found]


def run_page(page, folder):
    onnx.save(_SAMPLE(), folder / "model.onnx")
    for language, text in blocks(page):
        if language == "sh":
            for line in text.splitlines():
                if not line.startswith(_SETTING_UP):
                    is_whole = "onnx-conformance test" in line and not _SELECTION.search(line)
                    _run(["bash", "-c", line], folder, is_whole)
        elif name := _FILE_NAME.match(text):
            (folder / name[1]).write_text(text, encoding="utf-8")
        else:
            _run([sys.executable, "-c", text], folder)


def _run(command, folder, runs_the_suite=False):
    """A line that would run the whole suite runs one case; its own `-k` overrides that."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTEST_ADDOPTS": _ONE_CASE if runs_the_suite else ""}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}{done.stderr}"
