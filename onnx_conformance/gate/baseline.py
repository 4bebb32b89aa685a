"""What an optimizer is known to do: each case's verdict and structure, and nothing volatile."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, Self

from onnx_conformance.errors import UsageError
from onnx_conformance.registry import DRAW_PREFIX
from onnx_conformance.results.result import Result, one_per_case
from onnx_conformance.results.stored import read_document, write_document

_RECORDED = ("transform", "case", "verdict", "structure")


class Baseline:
    def __init__(self, results: Iterable[Result] = ()) -> None:
        self._entries = {result.key: _without_evidence(result) for result in one_per_case(results)}

    @classmethod
    def read(cls, path: str | Path) -> Self:
        _, records = read_document(Path(path), "baseline", _entry)
        entries: dict[tuple[str, str], Result] = {}
        for entry in records:
            if entries.setdefault(entry.key, entry) != entry:
                raise UsageError(
                    f"{path}: {entry.transform} / {entry.case} is listed twice, with results that"
                    " conflict; delete one of the two"
                )
        return cls(entries.values())

    def write(self, path: str | Path) -> None:
        records = ({name: getattr(entry, name) for name in _RECORDED} for entry in self)
        # Through a link, so that the file that others read is the one updated.
        write_document(Path(path).resolve(), {}, "baseline", records)

    def updated(self, results: Iterable[Result], replace_draws_of: Collection[str] = ()) -> Self:
        """A new baseline with `results` recorded.

        It keeps the entries that did not run, except the old draws of the transforms in
        `replace_draws_of`, whose strategies ran again.
        """
        kept = {
            entry.key: entry
            for entry in self
            if not (entry.transform in replace_draws_of and entry.case.startswith(DRAW_PREFIX))
        }
        fresh = {result.key: result for result in one_per_case(results)}
        return type(self)((kept | fresh).values())

    def get(self, transform: str, case: str) -> Result | None:
        return self._entries.get((transform, case))

    def __iter__(self) -> Iterator[Result]:
        return iter(self._entries.values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Baseline) and self._entries == other._entries


def _entry(record: Any) -> Result:
    entry = Result.from_json(record)
    # Read as null, a lost or mistyped key would silently stop guarding a rewrite.
    if "structure" not in record:
        raise ValueError('"structure" is missing')
    return _without_evidence(entry)


def _without_evidence(result: Result) -> Result:
    return Result(result.transform, result.case, result.verdict, result.structure)
