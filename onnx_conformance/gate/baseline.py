"""What an optimizer is known to do: each case's verdict, structure and faults."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import filelock
import msgspec

from onnx_conformance import registry
from onnx_conformance.errors import UsageError
from onnx_conformance.files.disk import writing
from onnx_conformance.files.relative import with_relative_paths
from onnx_conformance.results.fault import Fault, in_order
from onnx_conformance.results.result import Result, one_per_case
from onnx_conformance.results.stored import read_document, write_document

UNNAMED = "an optimizer that it does not name"
_REQUIRED = ("transform", "case", "verdict", "structure")
_RECORDED = (*_REQUIRED, "cause", "faults")
_LOCK_SECONDS = 60


class Header(msgspec.Struct, omit_defaults=True):
    """What the baseline was recorded for."""

    optimizer: str | None = None
    opset: int | None = None
    incomplete: bool = False
    """Its first recording ended early."""
    runtime: str | None = None


class _StoredBaseline(Header, kw_only=True):
    format: int
    baseline: list[Result]


class Baseline:
    def __init__(self, results: Iterable[Result] = (), header: Header | None = None) -> None:
        self._entries = {result.key: _without_evidence(result) for result in one_per_case(results)}
        self.header = header or Header()
        self._users_keys: dict[tuple[str, str] | None, dict[str, Any]] = {}
        """What people have added to an entry, such as a link, and under None to the file."""

    @classmethod
    def read(cls, path: str | Path) -> Self:
        stored, document = read_document(Path(path), "baseline", _StoredBaseline)
        baseline = cls()
        baseline._users_keys[None] = _other_keys(document, stored.__struct_fields__)
        for entry, record in zip(stored.baseline, document["baseline"], strict=True):
            # Read as null, a lost or mistyped key would silently stop guarding a rewrite.
            if "structure" not in record:
                raise UsageError(f'{path}: {" / ".join(entry.key)}: "structure" is missing')
            if others := len(record) > len(_REQUIRED) and _other_keys(record, _RECORDED):
                baseline._users_keys[entry.key], entry = others, _without_evidence(entry)
            if baseline._entries.setdefault(entry.key, entry) != entry:
                raise UsageError(
                    f"{path}: {' / '.join(entry.key)} is listed twice, with results that"
                    " conflict; delete one of the two"
                )
        optimizer = with_relative_paths(stored.optimizer or "") or _first_releases_optimizer(
            baseline
        )
        baseline.header = Header(optimizer, stored.opset, stored.incomplete, stored.runtime)
        return baseline

    def write(self, path: str | Path) -> None:
        records = (
            {name: it for name, it in entry.to_json().items() if name in _RECORDED}
            | self._users_keys.get(entry.key, {})
            for entry in one_per_case(self)
        )
        known = {name: it for name, it in msgspec.to_builtins(self.header).items() if it != UNNAMED}
        header = known | self._users_keys.get(None, {})
        # Through a link, so that the file that others read is the one updated.
        write_document(Path(path).resolve(), header, "baseline", records)

    def updated(self, results: Iterable[Result], gone: Iterable[Result] = ()) -> Self:
        """A new baseline with `results` recorded. It keeps what did not run, unless it is gone."""
        new, dropped = copy(self), {entry.key for entry in gone}
        new.header = copy(self.header)
        new._entries = {entry.key: entry for entry in self if entry.key not in dropped}
        for result in one_per_case(results):
            known = self.get(*result.key)
            faults = _still_recorded(known.faults if known else (), result.faults)
            new._entries[result.key] = replace(_without_evidence(result), faults=faults)
        return new

    def get(self, transform: str, case: str) -> Result | None:
        return self._entries.get((transform, case))

    def __iter__(self) -> Iterator[Result]:
        return iter(self._entries.values())

    def __len__(self) -> int:
        return len(self._entries)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Baseline) and self._entries == other._entries


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other updates out. This kind of lock leaves no file in the user's repository."""
    lock = path.resolve().with_name(f".{path.resolve().name}.lock")
    with writing(path):
        lock.parent.mkdir(parents=True, exist_ok=True)
        try:
            with filelock.SoftFileLock(lock, timeout=_LOCK_SECONDS):
                yield
        except filelock.Timeout:
            raise UsageError(
                f"{path}: another update holds {lock}; if none runs, delete it"
            ) from None


def _first_releases_optimizer(baseline: Baseline) -> str | None:
    """That release named none. The reference has neither faults nor misses."""
    ours = set(registry.transform_names())
    flawed = (it for it in baseline if it.is_fault or it.structure == "missed")
    return UNNAMED if any(it.transform in ours for it in flawed) else None


def _still_recorded(old: tuple[Fault, ...], new: tuple[Fault, ...]) -> tuple[Fault, ...]:
    """A fault that is the same keeps its digits, and a case stays flaky until it is sound."""
    kept = [it for it in old if it.flaky and new]
    for fault in (it for it in new if not any(flaky.covers(it) for flaky in kept)):
        is_same = (it for it in old if it.covers(fault) and fault.covers(it))
        kept.append(next((it for it in is_same if bool(it.error) == bool(fault.error)), fault))
    return in_order(kept)


def _other_keys(record: dict[str, Any], ours: Iterable[str]) -> dict[str, Any]:
    return {name: value for name, value in record.items() if name not in ours}


def _without_evidence(result: Result) -> Result:
    return Result(**{name: getattr(result, name) for name in _RECORDED})
