"""Makes a reproducer's files and stores them: two steps, which may run on different machines."""

import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from onnx_conformance import oracle
from onnx_conformance.errors import UsageError
from onnx_conformance.files.disk import check_writable, safe_name, writing
from onnx_conformance.files.npz import npz_bytes
from onnx_conformance.reproducer.checks import check_for
from onnx_conformance.reproducer.script import script
from onnx_conformance.results.judgement import Judgement

_LONGEST_WAIT = 1e6  # Seconds; the script's timer takes no infinity.


def reproducer_files(fault: Judgement) -> dict[str, bytes]:
    files = {"before.onnx": fault.before.SerializeToString()}
    if fault.after is not None:
        files["after.onnx"] = fault.after.SerializeToString()
    inputs = fault.verdict.inputs
    if inputs is None:
        inputs = oracle.sample_inputs(fault.before, fault.rules)
    files["inputs.npz"] = npz_bytes(inputs or {})

    optimizer = fault.optimizer
    files["repro.py"] = script(
        [f"{optimizer.label} on {fault.transform} / {fault.case.name}", fault.verdict.message],
        optimizer.source(fault.passes),
        check_for(fault),
        seconds=min(optimizer.time_limit(len(files["before.onnx"])), _LONGEST_WAIT),
        python="" if optimizer.python == sys.executable else optimizer.python,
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
