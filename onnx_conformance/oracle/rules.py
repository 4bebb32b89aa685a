"""What counts as the same model: the options that every check takes, and their flags."""

import argparse
import math
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from onnx_conformance.errors import UsageError
from onnx_conformance.files.definitions import load_definitions
from onnx_conformance.files.project import project_defaults
from onnx_conformance.runtimes.spec import RUNTIME_POLICIES

POLICIES = {
    "dropped-inputs": "an input may go if no output depends on it",
    "renamed": "inputs and outputs are matched by position",
    "retyped": "float inputs and outputs may change width",
    "runtime-only": "a result need only run in onnxruntime, not pass the checker",
    **RUNTIME_POLICIES,
}
_FLAGS = {"custom_op_libraries": "custom_op_library"}


@dataclass(frozen=True)
class Rules:
    rtol: float | None = None
    atol: float | None = None
    custom_op_libraries: Sequence[str] = ()
    strict_initializers: bool | None = None
    """Whether an initializer that is listed as an input must stay one. None goes by the model."""
    allow: Collection[str] = ()
    lossy: bool = False
    op_definitions: str | None = None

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
        """For `compare`, and as JSON: `Rules.of(**keywords)` reads them back."""
        return {it.name: getattr(self, it.name) for it in fields(Rules)}

    def flags(self) -> list[str]:
        """The words that ask for these rules on a command line."""
        words = []
        for name, value in self.keywords().items():
            flag = f"--{_FLAGS.get(name, name).replace('_', '-')}"
            if name == "strict_initializers" and value is False:
                words.append("--no-strict-initializers")
            elif isinstance(value, bool):
                words += [flag] if value else []
            elif value is not None:
                words += [f"{flag}={it}" for it in (value if isinstance(value, tuple) else [value])]
        return words

    @classmethod
    def of(
        cls,
        rtol: float | None = None,
        atol: float | None = None,
        custom_op_libraries: Sequence[str | os.PathLike[str]] = (),
        strict_initializers: bool | None = None,
        allow: Collection[str] = (),
        lossy: bool = False,
        op_definitions: str | os.PathLike[str] | None = None,
    ) -> Self:
        """From what a user gave. Raises UsageError on what no check could use."""
        definitions = None if op_definitions is None else _absolute(op_definitions)
        if definitions is not None:
            load_definitions(definitions)
        return cls(
            _tolerance("rtol", rtol),
            _tolerance("atol", atol),
            tuple(map(_library, custom_op_libraries)),
            strict_initializers,
            _policies(allow),
            lossy,
            definitions,
        )

    @classmethod
    def from_flags(cls, arguments: object) -> Self:
        """A flag replaces pyproject.toml's value, or adds to it where that is a list."""
        keywords: dict[str, Any] = {}
        defaults = project_defaults()
        for it in fields(Rules):
            flag = _FLAGS.get(it.name, it.name)
            given, default = getattr(arguments, flag), defaults.get(flag)
            if isinstance(given, list):
                keywords[it.name] = [*(default or ()), *given]
            else:
                keywords[it.name] = defaults.get(flag, it.default) if given is None else given
        return cls.of(**keywords)


def add_rule_flags(add: Callable[..., object]) -> None:
    """`add` is argparse's `add_argument` or pytest's `addoption`."""
    add(
        "--allow",
        action="append",
        default=[],
        metavar="POLICY",
        help="; ".join(f"{name}: {meaning}" for name, meaning in POLICIES.items()) + "; repeatable",
    )
    add(
        "--lossy",
        action="store_true",
        default=None,
        help="the result may differ by the rounding of the number formats that it holds",
    )
    add("--rtol", type=float, help="also allow this relative difference")
    add("--atol", type=float, help="also allow this absolute difference")
    add(
        "--op-definitions",
        metavar="FILE",
        help="a model whose functions give custom operators their meaning",
    )
    add(
        "--custom-op-library",
        action="append",
        default=[],
        metavar="FILE",
        help="an onnxruntime custom operator library; repeatable",
    )
    add(
        "--strict-initializers",
        action=argparse.BooleanOptionalAction,
        help="whether an initializer that is listed as an input must stay one; by default it "
        "must, unless the model lists all of its initializers",
    )


def _policies(allow: Collection[str]) -> tuple[str, ...]:
    texts = [allow] if isinstance(allow, str) else allow
    names = {name.strip() for text in texts for name in text.split(",")}
    if unknown := sorted(names - POLICIES.keys()):
        raise UsageError(f"there is no policy {unknown[0]!r}; allow {', '.join(POLICIES)}")
    return tuple(sorted(names))


def _tolerance(name: str, value: float | None) -> float | None:
    if value is not None and not 0 <= value < math.inf:
        raise UsageError(f"{name} must be a finite number that is not negative, not {value}")
    return value


def _library(path: str | os.PathLike[str]) -> str:
    if not Path(absolute := _absolute(path)).is_file():
        raise UsageError(f"{path}: no such custom operator library")
    return absolute


def _absolute(path: str | os.PathLike[str]) -> str:
    return str(Path(path).expanduser().absolute())
