"""Writes the catalogue from the code: `python -m scripts.catalogue_page FILE`."""

import ast
import inspect
import re
import sys
import textwrap
from collections import Counter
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

# A guard of so many transforms is listed once, and not with each.
_COMMON = 3
_INTRODUCTION = """\
# Catalogue

Generated from the code by `python -m scripts.catalogue_page docs/catalogue.md`.
`onnx-conformance list` gives each transform's presets and cases, and `optimize --explain` says
which guard refused a node.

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
    guards = {name: _guards(name) for name in registry.transform_names()}
    counts = Counter(it for own in guards.values() for it in own)
    common = [it for it, count in counts.items() if count >= _COMMON]
    lines = [_INTRODUCTION, "## Common guards", "", *(f"- {_escaped(it)}" for it in common), ""]
    for family, names in groupby(guards, registry.family_of):
        summary = import_module(f"onnx_conformance.transforms.{family}").__doc__
        lines += [f"## {family}", "", _escaped(inspect.cleandoc(summary or "")), ""]
        for name in names:
            lines += [_entry(name, [it for it in guards[name] if it not in common]), ""]
    lines += ["## Contexts", "", "A case in a context is named `case+context`."]
    for stands, words in ((True, "must still happen"), (False, "is optional")):
        listed = ", ".join(f"`{it.name}`" for it in contexts() if it.expectation_stands is stands)
        lines += ["", f"The expected rewrite {words} in {listed}."]
    return "\n".join(lines) + "\n"


def _entry(name: str, guards: list[str]) -> str:
    numbers = dict.fromkeys(
        str(int(case.name.removeprefix(TEST_CASE_PREFIX)[:2]))
        for case in cases_of(name)
        if case.name.startswith(TEST_CASE_PREFIX)
    )
    served = f" (TestCase {', '.join(numbers)})" if numbers else ""
    equation = " ".join((registry.transform_module(name).__doc__ or "").split())
    refusals = f" *Refuses:* {_escaped('; '.join(guards))}." if guards else ""
    return f"**`{name}`**{served}: {_escaped(equation)}{refusals}"


def _guards(name: str) -> list[str]:
    transform = load_transform(name)
    return list(dict.fromkeys(_refusals(transform.on_node or transform.on_graph, set())))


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
