"""Finds the Python interpreter that a user names."""

import os
import shutil
from pathlib import Path

from onnx_conformance.errors import UsageError


def find_python(python: str | os.PathLike[str], whose: str = "optimizer") -> str:
    path = Path(python).expanduser()
    found = shutil.which(path / "bin" / "python" if path.is_dir() else path)
    if found is None:
        raise UsageError(f"{python}: the {whose}'s interpreter is missing or not executable")
    return str(Path(found).absolute())  # Following its link would leave a virtual environment.
