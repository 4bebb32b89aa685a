"""Makes a reproducer's files and stores them: two steps, which may run on different machines."""

import io
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto

from onnx_conformance import oracle
from onnx_conformance.errors import UsageError
from onnx_conformance.files.disk import check_writable, safe_name, writing
from onnx_conformance.optimizers.isolated import DEFAULT_TIMEOUT, Optimizer
from onnx_conformance.optimizers.spec import find_adapter
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.reproducer.parts import interface
from onnx_conformance.reproducer.script import optimizer_source, script

_LONGEST_WAIT = 1e6  # Seconds; the script's timer takes no infinity.


class Named(Protocol):
    """An `Optimizer`, or the reference where it runs in this process."""

    @property
    def spec(self) -> str: ...
    @property
    def label(self) -> str: ...


def reproducer_files(
    transform: str,
    case: str,
    before: ModelProto,
    after: ModelProto | None,
    verdict: Verdict,
    optimizer: Named,
    passes: Sequence[str] | None = None,
    options: object = None,
) -> dict[str, bytes]:
    """`passes`, and the reference's `options`, are those that the optimizer was called with."""
    files = {"before.onnx": before.SerializeToString()}
    if after is not None:
        files["after.onnx"] = after.SerializeToString()
    inputs = oracle.sample_inputs(before) if verdict.inputs is None else verdict.inputs
    files["inputs.npz"] = _npz(inputs or {})

    if isinstance(optimizer, Optimizer):
        adapter, seconds = optimizer.adapter, optimizer.time_limit(len(files["before.onnx"]))
        python = "" if optimizer.python == sys.executable else optimizer.python
    else:
        adapter, seconds, python = find_adapter(optimizer.spec), DEFAULT_TIMEOUT, ""
    files["repro.py"] = script(
        f"{optimizer.label} on {transform} / {case}",
        verdict,
        optimizer_source(adapter, passes, options),
        seconds=min(seconds, _LONGEST_WAIT),
        python=python,
        strict_initializers=verdict == "interface" and _only_if_strict(before, after),
    ).encode()
    return files


def check_outputs(artifacts: Path | None, *files: Path | None) -> None:
    """Refuse, before a long run, the paths that would fail at its end."""
    for path in filter(None, (artifacts and artifacts / "reproducer", *files)):
        check_writable(path)


def store_reproducer(
    artifacts: Path, transform: str, case: str, files: Mapping[str, bytes]
) -> Path:
    """Write the whole folder or nothing, in place of the one from an earlier run."""
    folder = Path(artifacts, safe_name(transform), safe_name(case))
    if folder.parent.is_symlink():
        raise UsageError(f"{folder.parent}: it is a link, which could lead out of {artifacts}")
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        workshop = Path(tempfile.mkdtemp(prefix=".", suffix=".tmp", dir=folder.parent))
        old, new = workshop / "old", workshop / "new"
        try:
            new.mkdir()
            for name, data in files.items():
                (new / safe_name(name)).write_bytes(data)
            if folder.exists() or folder.is_symlink():
                folder.rename(old)
            new.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)
            shutil.rmtree(workshop, ignore_errors=True)
    return folder


def _only_if_strict(before: ModelProto, after: ModelProto | None) -> bool:
    """Whether an interface fault can only lie in initializers that are listed as inputs."""
    return after is not None and interface.difference(before, after, False) is None


def _npz(inputs: Mapping[str, Any]) -> bytes:
    """Unlike `numpy.savez`, this takes any name and gives the same bytes on every run."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in _arrays(inputs):
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                np.save(entry, array.astype(str) if array.dtype.hasobject else array)
    return buffer.getvalue()


def _arrays(inputs: Mapping[str, Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """A sequence's items are stored as `name[0]`, `name[1]` and so on."""
    for name, value in inputs.items():
        if isinstance(value, list):
            yield from _arrays({f"{name}[{index}]": item for index, item in enumerate(value)})
        elif value is not None:
            yield name, np.asarray(value)
