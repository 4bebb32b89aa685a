"""Makes a reproducer's files and stores them: two steps, which may run on different machines."""

import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path

from onnx import ModelProto
from onnx.external_data_helper import remove_external_data_field

from onnx_conformance import __version__, oracle
from onnx_conformance.errors import UsageError
from onnx_conformance.files import external
from onnx_conformance.files.disk import check_writable, rename, safe_name, writing
from onnx_conformance.files.npz import npz_bytes
from onnx_conformance.files.relative import relative_path, with_relative_paths
from onnx_conformance.protos.annotations import without_annotations
from onnx_conformance.reproducer.rules import rules_for, rules_for_a_runtime, witness_of
from onnx_conformance.reproducer.script import OPTIMIZER, RUNTIME, Subject, script
from onnx_conformance.results.judgement import Judgement
from onnx_conformance.runtimes.forms import Form, in_form, with_steady_noise

_FILES = ("before.onnx", "after.onnx", "inputs.npz", "other_inputs.npz", "expected.npz", "repro.py")
_LONGEST_WAIT = 1e6  # Seconds; the script's timer takes no infinity.
_MOST_EMBEDDED_BYTES = 64 << 20  # A run holds each reproducer in memory, and may send it on.


def reproducer_files(fault: Judgement) -> dict[str, bytes]:
    fault = _fit_to_share(fault)
    if fault.is_of_a_runtime:
        return _for_a_runtime(fault)
    files = {"before.onnx": _without_folders(fault.before)}
    if fault.after is not None:
        files["after.onnx"] = _without_folders(fault.after)
    sample, witness = oracle.sample_inputs(fault.before, fault.rules), witness_of(fault).inputs
    files["inputs.npz"] = npz_bytes((sample if witness is None else witness) or {})
    if sample and (ordinary := npz_bytes(sample)) != files["inputs.npz"]:
        files["other_inputs.npz"] = ordinary

    rules = rules_for(fault)
    named = [*rules.get("custom_op_libraries", ()), rules["compare"].get("op_definitions")]
    source = fault.optimizer.source(fault.passes)
    return _with_script(files, fault, OPTIMIZER, source, rules, named)


def _for_a_runtime(fault: Judgement) -> dict[str, bytes]:
    """The model is in the form in which the runtime took it, and needs no onnxruntime."""
    runtime, verdict = fault.optimizer.runtime(fault.passes), fault.verdict
    assert runtime is not None and fault.after is not None and verdict.inputs is not None
    form = Form(*map(verdict.evidence["runtime"].get, Form._fields))
    model = in_form(with_steady_noise(fault.after)[0], form, verdict.inputs)
    expected = oracle.outputs_of(model, verdict.inputs, fault.rules)
    names = (it.name for it in model.graph.output)
    files = {
        "before.onnx": model.SerializeToString(),
        "inputs.npz": npz_bytes(verdict.inputs),
        "expected.npz": npz_bytes(dict(zip(names, expected, strict=False))),
    }
    return _with_script(files, fault, RUNTIME, runtime.source, rules_for_a_runtime(fault, runtime))


def _with_script(
    files: dict[str, bytes],
    fault: Judgement,
    subject: Subject,
    source: str,
    rules: Mapping[str, object],
    named: Sequence[str | None] = (),
) -> dict[str, bytes]:
    optimizer, message = fault.optimizer, with_relative_paths(fault.verdict.message)
    found = {
        "onnx_conformance": __version__,
        "fault": message,
        "files": [*optimizer.files, *filter(None, named)],
        "python": "" if optimizer.python == sys.executable else relative_path(optimizer.python),
        "seconds": min(optimizer.time_limit(len(files["before.onnx"])), _LONGEST_WAIT),
    }
    where = f"{optimizer.label} on {fault.transform} / {fault.case.name}"
    facts = [where, message, f"Found by onnx-conformance {__version__}."]
    return files | {"repro.py": script(subject, facts, source, found, rules).encode()}


def _fit_to_share(fault: Judgement) -> Judgement:
    """The same fault on a model without annotations, which holds its weights if they are small."""
    model = without_annotations(fault.before)
    if external.has_external_data(model) and external.stored_size(model) <= _MOST_EMBEDDED_BYTES:
        external.embed_all(model := deepcopy(model))
    if model is fault.before:
        return fault
    shared = fault.again(model, fault.passes)
    return shared if shared.verdict == fault.verdict else fault


def _without_folders(model: ModelProto) -> bytes:
    """In memory, a tensor with external data names the absolute path of its folder."""
    if external.has_external_data(model):
        for tensor in external.all_tensors(model := deepcopy(model)):
            remove_external_data_field(tensor, "basepath")
    content: bytes = model.SerializeToString()
    return content


def check_outputs(artifacts: Path | None, *files: Path | None) -> None:
    """Refuse, before a long run, the paths that would fail at its end."""
    for path in filter(None, (artifacts and artifacts / "reproducer", *files)):
        check_writable(path)


def store_reproducer(
    artifacts: Path, transform: str, case: str, files: Mapping[str, bytes]
) -> Path:
    """Write the whole folder or nothing, in place of an earlier one. A user's own files stay."""
    folder = Path(artifacts, safe_name(transform), safe_name(case))
    if folder.parent.is_symlink():
        raise UsageError(f"{folder.parent}: it is a link, which could lead out of {artifacts}")
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        workshop = Path(tempfile.mkdtemp(prefix=".", suffix=".tmp", dir=folder.parent))
        old, new = workshop / "old", workshop / "new"
        try:
            new.mkdir()
            if folder.is_dir() and not folder.is_symlink():
                shutil.copytree(folder, new, symlinks=True, dirs_exist_ok=True)
            for name in _FILES:
                (new / name).unlink(missing_ok=True)
            for name, data in files.items():
                (new / safe_name(name)).write_bytes(data)
            if folder.exists() or folder.is_symlink():
                rename(folder, old)
            rename(new, folder)
        finally:
            if old.exists() and not folder.exists():
                rename(old, folder)
            shutil.rmtree(workshop, ignore_errors=True)
    return folder
