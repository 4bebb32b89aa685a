"""Runs a page's blocks in order, as a reader would.

A block whose first line is `# NAME.EXT` is that file. `sh` and `python` blocks must succeed. In a
`console` block, each command must print the lines that follow it, where `...` stands for any text.
"""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import onnx

from onnx_conformance.cases import model, weights

_BLOCK = re.compile(r"^( *)```(\w+)\n(.*?)^\1```", re.DOTALL | re.MULTILINE)
_FILE_NAME = re.compile(r"# (\S+\.\w+)\n")
_LANGUAGES = ("sh", "python", "console")
# These set the project up or run all of its tests, which is what is running now.
_SETTING_UP = ("make ", "pip ", "pipx ", "uv ", "git ", "python -m pip ", "python -m venv ")
_SELECTION = re.compile(r"--transform|--case|test \S+\.py")
_ONE_CASE = "-k 'oblong_weights and rewrite'"
# Values, times and sizes differ between processors and between releases of the libraries.
_NUMBER = re.compile(r"-?\d[\d,.]*(e[-+]?\d+)?")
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
    texts = [(language, textwrap.dedent(text)) for _, language, text in found]
    return [it for it in texts if it[0] in _LANGUAGES or _FILE_NAME.match(it[1])]


def run_page(page, folder):
    onnx.save(_SAMPLE(), folder / "model.onnx")
    for language, text in blocks(page):
        if name := _FILE_NAME.match(text):
            (folder / name[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            _succeed([sys.executable, "-c", text], folder)
        elif language == "console":
            for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                printed = _run(["bash", "-c", line], folder).stdout
                assert shows(shown, printed), f"{line}\nprints\n{printed}\nand not\n{shown}"
        else:
            for line in text.splitlines():
                if not line.startswith(_SETTING_UP):
                    _succeed(["bash", "-c", line], folder)


def shows(shown, printed):
    def plain(text):
        return " ".join(_NUMBER.sub("0", text).split())

    pattern = ".*".join(re.escape(plain(part)) for part in shown.split("..."))
    return re.search(pattern, plain(printed)) is not None


def _succeed(command, folder):
    done = _run(command, folder)
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}"


def _run(command, folder):
    """A line that would run the whole suite runs one case; its own `-k` overrides that."""
    is_whole = "conformance test" in command[-1] and not _SELECTION.search(command[-1])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTEST_ADDOPTS": _ONE_CASE if is_whole else ""}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    return subprocess.run(command, cwd=folder, env=environment, **streams)
