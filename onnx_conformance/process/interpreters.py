"""Finds the Python interpreter that a user names."""

import os
import shutil
from pathlib import Path

from onnx_conformance.errors import UsageError


def find_python(python: str | os.PathLike[str], whose: str = "optimizer") -> str:
    path = Path(python).expanduser()
    inside = (path / "bin" / "python", path / "Scripts" / "python.exe", path / "python.exe")
    candidates = map(str, inside if path.is_dir() else (path, f"{path}.exe"))
    found = next(filter(None, map(shutil.which, candidates)), None)
    if found is None:
        raise UsageError(f"{python}: the {whose}'s interpreter is missing or not executable")
    return str(Path(found).absolute())  # Following its link would leave a virtual environment.
