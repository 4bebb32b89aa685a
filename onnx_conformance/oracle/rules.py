"""What counts as the same model, in every check."""

import math
import os
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from onnx_conformance.errors import UsageError
from onnx_conformance.files.definitions import load_definitions
from onnx_conformance.options.flags import words_for
from onnx_conformance.options.groups import POLICIES, RuleOptions


@dataclass(frozen=True, kw_only=True)
class Rules(RuleOptions):
    @property
    def has_tolerance(self) -> bool:
        return self.rtol is not None or self.atol is not None

    def allows(self, policy: str) -> bool:
        return policy in self.allow or (self.lossy and policy == "retyped")

    def with_policies(self, allow: Collection[str], lossy: bool) -> Self:
        """These rules, and what an optimizer's own docs promise."""
        if not allow and not lossy:
            return self
        return replace(self, allow=tuple(sorted({*self.allow, *allow})), lossy=self.lossy or lossy)

    def keywords(self) -> dict[str, Any]:
        """For `compare`."""
        return {it.name: getattr(self, it.name) for it in fields(Rules)}

    def flags(self) -> list[str]:
        """The words that ask for these rules on a command line."""
        return list(words_for("test", self.keywords()))

    def checked(self) -> Self:
        """In one form, whatever a user gave. Raises UsageError on what no check could use."""
        definitions = None if self.op_definitions is None else _absolute(self.op_definitions)
        if definitions is not None:
            load_definitions(definitions)
        for name, value in (("rtol", self.rtol), ("atol", self.atol)):
            if value is not None and not 0 <= value < math.inf:
                raise UsageError(
                    f"{name} must be a finite number that is not negative, not {value}"
                )
        libraries, allow = tuple(map(_library, self.custom_op_libraries)), _policies(self.allow)
        return replace(self, custom_op_libraries=libraries, allow=allow, op_definitions=definitions)


def _policies(allow: Collection[str]) -> tuple[str, ...]:
    texts = [allow] if isinstance(allow, str) else allow
    names = {name.strip() for text in texts for name in text.split(",")}
    if unknown := sorted(names - POLICIES.keys()):
        raise UsageError(f"there is no policy {unknown[0]!r}; allow {', '.join(POLICIES)}")
    return tuple(sorted(names))


def _library(path: str | os.PathLike[str]) -> str:
    if not Path(absolute := _absolute(path)).is_file():
        raise UsageError(f"{path}: no such custom operator library")
    return absolute


def _absolute(path: str | os.PathLike[str]) -> str:
    return str(Path(path).expanduser().absolute())
