from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx


def stored(name: str) -> Path:
    return Path(__file__).with_name(name)


def stored_values(name: str, declared: Any) -> dict[str, Any]:
    """From an archive, for these inputs or outputs."""
    with np.load(stored(name)) as archive:
        arrays = dict(archive)
    values = {}
    for it in declared:
        if "sequence_type" in str(it.type):
            values[it.name] = [arrays[key] for key in arrays if key.startswith(f"{it.name}[")]
        elif it.name in arrays:
            values[it.name] = array = arrays[it.name]
            if array.dtype.kind == "V":  # The format has no name for bfloat16 and its like.
                element = it.type.tensor_type.elem_type
                values[it.name] = array.view(onnx.helper.tensor_dtype_to_np_dtype(element))
    return values


def enter_project(files: list[str]) -> None:
    """The user's own files are named from the folder in which the fault was found."""
    for folder in (Path.cwd(), *Path(__file__).parents):
        if all((folder / Path(it).expanduser()).exists() for it in files):
            return os.chdir(folder)
    return print(f"Not found from here: {', '.join(files)}", file=sys.stderr)
