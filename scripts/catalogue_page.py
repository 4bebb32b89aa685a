"""Writes the catalogue from the code: `python -m scripts.catalogue_page FILE`."""

import ast
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from importlib import import_module
from itertools import groupby
from pathlib import Path
from types import FunctionType
from typing import Any

from onnx_conformance import registry
from onnx_conformance.cases.catalogue import TEST_CASE_PREFIX, cases_of
from onnx_conformance.cases.context import contexts
from onnx_conformance.files import write_atomically
from onnx_conformance.rewrite import load_transform
from onnx_conformance.rewrite.presets import presets_of

_INTRODUCTION = """\
# Catalogue

Generated from the code by `python -m scripts.catalogue_page docs/catalogue.md`.

`simplify` never adds nodes or arithmetic. `npu` is for accelerators with few operators: it runs
those `simplify` transforms that undo no lowering, and then the same together with the lowerings.
Any other transform runs by name.

Beside the guards listed here, a transform refuses where a value that it folds is not constant,
where a type or rank that it needs is unknown, where the model's opset lacks the new node, and
where onnxruntime has a kernel for the old node and none for the new one. An operator that opset 7
or an earlier one redefined is left alone in the opsets before that.

The driver takes no shape from:

- value_info, or an operator of another domain: exporters leave stale shapes
- an operator or a form that `rewrite/shapes/trust.py` does not list: runtimes may differ on it
- the values of an initializer that is listed as an input, unless the rewrite unlists it
- a Loop body's declarations, which may hold for one iteration only

Float algebra is refused where its result flows into a step (Floor, a comparison, a Cast to an
integer) or the edge of a domain (Log, Sqrt, a divisor), where a shift dwarfs x or rounds away,
and where a whole filter, channel or tap would underflow.

A Gelu or a normalization that the opset cannot name stays whole, and so do attention's
projections: onnxruntime fuses them when it loads the model.

Known limits: removing a monotone operator before ArgMax may break a tie that its rounding made;
a global pool fails on a symbolic size that is 0 at run time, where the ReduceMean ran; and a
rewrite can let the checker see a Squeeze with an empty list of axes, which it then rejects.
"""


def render() -> str:
    lines = [_INTRODUCTION]
    for family, names in groupby(registry.transform_names(), registry.family_of):
        summary = import_module(f"onnx_conformance.transforms.{family}").__doc__
        lines += [f"## {family}", "", _escaped(inspect.cleandoc(summary or "")), ""]
        for name in names:
            lines += _section(name)
    lines += ["## Contexts", "", "A case in a context is named `case+context`.", ""]
    lines += ["| context | the case's expectation |", "|---|---|"]
    for context in contexts():
        lines.append(
            f"| `{context.name}` | {'stands' if context.expectation_stands else 'lapses'} |"
        )
    return "\n".join(lines) + "\n"


def _section(name: str) -> list[str]:
    transform, cases = load_transform(name), cases_of(name)
    numbers = dict.fromkeys(
        str(int(case.name.removeprefix(TEST_CASE_PREFIX)[:2]))
        for case in cases
        if case.name.startswith(TEST_CASE_PREFIX)
    )
    positives = sum(case.expect is not None for case in cases)
    facts = [
        f"Presets: {', '.join(presets_of(name)) or 'none'}.",
        f"Cases: {positives} positive, {len(cases) - positives} guard.",
        *([f"TestCases: {', '.join(numbers)}."] if numbers else []),
    ]
    equation = inspect.cleandoc(registry.transform_module(name).__doc__ or "")
    guards = dict.fromkeys(_refusals(transform.on_node or transform.on_graph, set()))
    refusals = ["Refuses with:", "", *(f"- {_escaped(it)}" for it in guards), ""] if guards else []
    return [f"### {name}", "", _escaped(equation), "", " ".join(facts), "", *refusals]


def _refusals(function: Any, seen: set[object]) -> Iterator[str]:
    """The reasons that a function gives, and those of the helpers that it names."""
    seen.add(function)
    nodes = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function))))
    for node in sorted((it for it in nodes if isinstance(it, ast.expr)), key=lambda it: it.lineno):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "Refused":
            if reason := _text_of(node.args[0]):
                yield reason
        elif isinstance(node, ast.Name):
            helper = function.__globals__.get(node.id)
            is_ours = isinstance(helper, FunctionType) and ".transforms." in helper.__module__
            if is_ours and helper not in seen:
                yield from _refusals(helper, seen)


def _text_of(reason: ast.expr) -> str:
    parts = reason.values if isinstance(reason, ast.JoinedStr) else [reason]
    text = "".join(str(it.value) if isinstance(it, ast.Constant) else "…" for it in parts)
    return "" if text == "…" else text


def _escaped(text: str) -> str:
    return re.sub(r"([*<|])", r"\\\1", text)


if __name__ == "__main__":
    write_atomically(Path(sys.argv[1]), render().encode())
