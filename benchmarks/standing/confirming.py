"""Runs one optimizer's labelled causes again, and has each confirmed by its `repro.py`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchmarks.standing.causes import Label, read_confirmed, write_confirmed
from benchmarks.standing.scripts import showing_their_faults, shows_its_fault
from onnx_conformance.cases import Case
from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.cases.context import SEPARATOR, contexts
from onnx_conformance.errors import UsageError
from onnx_conformance.files import load_model, save_model
from onnx_conformance.optimizers import Optimizer, open_optimizer
from onnx_conformance.reproducer import reproducer_files, store_reproducer
from onnx_conformance.results.judgement import Judgement, judge
from onnx_conformance.runtimes.spec import KNOWN_RUNTIMES, find_runtime
from onnx_conformance.triage import Triage

SECONDS_FOR_A_CALL = 5
# A fault that reads memory out of bounds does not show on every run.
_TRIES = 5


class Unconfirmed(Exception):
    """The message says why a label is left off the page."""


def open_subject(spec: str) -> Optimizer:
    if spec in KNOWN_RUNTIMES:
        return open_optimizer(None, runtime=find_runtime(spec))
    return open_optimizer(spec, timeout=SECONDS_FOR_A_CALL)


def confirm(spec: str, labels: Sequence[Label], artifacts: Path, again: bool) -> dict[Label, str]:
    """Gives the labels that were not confirmed, with the reason.

    What this version of the optimizer has confirmed before is run only `again`.
    """
    known, refused, folders = read_confirmed(spec), {}, {}
    with open_subject(spec) as optimizer:
        is_current = known.version == optimizer.version and not again
        earlier = {it.case: it for it in known.results if is_current}
        rows = {it: earlier[it.name] for it in labels if it.name in earlier and it.model_path}
        triage = Triage()
        for label in (it for it in labels if it not in rows):
            try:
                fault = _fault_of(label, optimizer)
            except Unconfirmed as reason:
                refused[label] = str(reason)
                continue
            found = triage.diagnose(fault)
            rows[label] = replace(fault.result(), cause=found.cause, guilty_pass=found.guilty_pass)
            folders[label] = store_reproducer(artifacts, spec, label.name, reproducer_files(fault))
        # Only the oracle can tell how much a lossy conversion may lose.
        may_ask = optimizer.lossy
    # A runtime starts threads on import, and so cannot be forked.
    shown = showing_their_faults([] if spec in KNOWN_RUNTIMES else [*folders.values()], may_ask)
    for label, folder in folders.items():
        retries = (shows_its_fault(folder, may_ask) for _ in range(_TRIES))
        if folder not in shown and not any(retries):
            refused[label] = f"{folder}/repro.py passes"
            del rows[label]
    write_confirmed(spec, optimizer.version, rows.values())
    return refused


def store_model(label: Label, optimizer: Optimizer, case: Case) -> Judgement:
    """In the first format that holds its fault. Shrinking it could slip to another cause."""
    fault = _judged(label, optimizer, case)
    for path in label.model_paths:
        with suppress(UsageError, Unconfirmed):
            save_model(fault.before, path)
            stored = _judged(label, optimizer, Case(label.name, load_model(path)))
            if stored.verdict == fault.verdict:
                return stored
        path.unlink(missing_ok=True)
    raise Unconfirmed("its model shows no fault once it is stored")


def _fault_of(label: Label, optimizer: Optimizer) -> Judgement:
    if label.model_path is None:
        return store_model(label, optimizer, _case_of(label))
    return _judged(label, optimizer, Case(label.name, load_model(label.model_path)))


def _judged(label: Label, optimizer: Optimizer, case: Case) -> Judgement:
    for _ in range(_TRIES):
        judgement = judge(optimizer, label.transform, case)
        if judgement.verdict.is_fault:
            return judgement
    raise Unconfirmed(f"no longer a fault: {judgement.verdict.message}")


def _case_of(label: Label) -> Case:
    name, _, around = label.case.partition(SEPARATOR)
    named = [] if label.is_hunted else cases_of(label.transform)
    case = next((it for it in named if it.name == name), None)
    if case is not None and around:
        case = next((it.wrap(case) for it in contexts() if it.name == around), None)
    if case is None:
        raise Unconfirmed(f"it has no model, and there is no case {label.transform}/{label.case}")
    return case
