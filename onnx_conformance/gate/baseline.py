"""What an optimizer is known to do: each case's verdict and structure, and nothing volatile."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import filelock

from onnx_conformance.errors import UsageError
from onnx_conformance.files.disk import writing
from onnx_conformance.results.result import Result, one_per_case
from onnx_conformance.results.stored import read_document, write_document

_RECORDED = ("transform", "case", "verdict", "structure")
_LOCK_SECONDS = 60


class Baseline:
    def __init__(
        self, results: Iterable[Result] = (), optimizer: str | None = None, opset: int | None = None
    ) -> None:
        """`optimizer` is the spec that it was recorded for; the first release stored none."""
        self._entries = {result.key: _without_evidence(result) for result in one_per_case(results)}
        self.optimizer = optimizer
        self.opset = opset

    @classmethod
    def read(cls, path: str | Path) -> Self:
        document, records = read_document(Path(path), "baseline", _entry)
        entries: dict[tuple[str, str], Result] = {}
        for entry in records:
            if entries.setdefault(entry.key, entry) != entry:
                raise UsageError(
                    f"{path}: {entry.transform} / {entry.case} is listed twice, with results that"
                    " conflict; delete one of the two"
                )
        optimizer, opset = document.get("optimizer"), document.get("opset")
        if not isinstance(optimizer, str | None) or not isinstance(opset, int | None):
            raise UsageError(f'{path}: "optimizer" must be a string, and "opset" a whole number')
        return cls(entries.values(), optimizer, opset)

    def write(self, path: str | Path) -> None:
        records = ({name: getattr(entry, name) for name in _RECORDED} for entry in self)
        header = {name: it for name in ("optimizer", "opset") if (it := getattr(self, name))}
        # Through a link, so that the file that others read is the one updated.
        write_document(Path(path).resolve(), header, "baseline", records)

    def updated(self, results: Iterable[Result], gone: Iterable[Result] = ()) -> Self:
        """A new baseline with `results` recorded. It keeps what did not run, unless it is gone."""
        dropped = {entry.key for entry in gone}
        kept = {entry.key: entry for entry in self if entry.key not in dropped}
        fresh = {result.key: result for result in one_per_case(results)}
        return type(self)((kept | fresh).values(), self.optimizer, self.opset)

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


def _entry(record: Any) -> Result:
    entry = Result.from_json(record)
    # Read as null, a lost or mistyped key would silently stop guarding a rewrite.
    if "structure" not in record:
        raise ValueError('"structure" is missing')
    return _without_evidence(entry)


def _without_evidence(result: Result) -> Result:
    return Result(result.transform, result.case, result.verdict, result.structure)
