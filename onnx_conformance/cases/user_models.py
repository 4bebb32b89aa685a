"""The user's own files as cases."""

from functools import partial
from pathlib import Path

from onnx_conformance.cases import Case
from onnx_conformance.errors import UsageError
from onnx_conformance.files import load_model

_SUFFIXES = (".onnx", ".onnxtxt")


def cases_in(folder: Path) -> list[Case]:
    """Each is named by its path in the folder, without the suffix where that is unambiguous."""
    if not folder.is_dir():
        raise UsageError(f"{folder}: --models needs a folder, and this is none")
    files = sorted(
        path.relative_to(folder)
        for path in folder.rglob("*")
        # macOS leaves a `._name` beside each file that it copies to a foreign disk.
        if path.suffix.lower() in _SUFFIXES and not path.is_dir() and not path.name.startswith("._")
    )
    if not files:
        raise UsageError(f"{folder}: holds no {' or '.join(_SUFFIXES)} file")
    stems = [file.with_suffix("") for file in files]
    return [
        Case(
            (stem if stems.count(stem) == 1 else file).as_posix(),
            partial(load_model, folder / file),
        )
        for file, stem in zip(files, stems, strict=True)
    ]
