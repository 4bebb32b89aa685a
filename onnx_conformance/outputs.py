"""Refuses, before a long run, the output paths that would fail at its end."""

from pathlib import Path

from onnx_conformance.files import check_writable


def check_outputs(artifacts: Path | None, *files: Path | None) -> None:
    for path in (artifacts and artifacts / "reproducer", *files):
        if path is not None:
            check_writable(path)
