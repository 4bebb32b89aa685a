from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from pathlib import Path

import onnx


class CommandFailed(Exception):
    gave_up = False


class NoOutput(CommandFailed):
    gave_up = True


def from_command(words: list[str], files: list[str], beside_python_first: bool) -> object:
    """The program is looked for on PATH, and beside the interpreter."""
    words = [re.sub(r"(?<![^=])~(?=[/\\])", lambda _: str(Path.home()), word) for word in words]
    beside = [str(Path(sys.executable).parent), sysconfig.get_path("scripts")]
    folders = beside + os.get_exec_path() if beside_python_first else os.get_exec_path() + beside
    names = [words[0] + it for it in (*os.environ.get("PATHEXT", "").split(";"), "")]
    found = (shutil.which(name, path=os.pathsep.join(folders)) for name in names)
    program, cwd = next(filter(None, found), None), Path.cwd()
    if program is None:
        raise CommandFailed(
            f"cannot run {words[0]}: the program is missing or not executable;"
            " install it, or give its full path"
        )
    for file in files:
        if not Path(file).expanduser().exists():
            raise CommandFailed(f"cannot find {file}")
    return lambda model: run_command(model, [str(cwd / program), *words[1:]], cwd)


def run_command(model: onnx.ModelProto, words: list[str], cwd: Path) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "input.onnx"), Path(folder, "output.onnx")
        onnx.save(model, str(source))
        words = [w.replace("{input}", str(source)).replace("{output}", str(target)) for w in words]
        if code := subprocess.call(words, cwd=cwd):
            raise subprocess.CalledProcessError(code, words[0])
        if not target.is_file() or not target.stat().st_size:
            raise NoOutput("wrote no model to {output}")
        try:
            result = onnx.load(str(target), load_external_data=False)
        except Exception as error:
            raise CommandFailed(f"wrote a file that is not an ONNX model ({error})") from None
        with suppress(Exception):  # Data that is missing makes the result invalid.
            onnx.load_external_data_for_model(result, folder)
        return result
