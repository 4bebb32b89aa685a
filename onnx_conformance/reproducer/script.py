"""Puts `repro.py` together from the optimizer's adapter and the check for one kind of fault."""

import re
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

from onnx_conformance.optimizers.spec import Adapter
from onnx_conformance.oracle.verdict import Verdict

_HEAD = '''\
"""Shows a fault in an ONNX optimizer: `python repro.py` fails until the fault is fixed.

It optimizes before.onnx, which lies beside it, and checks the result.
"""

{facts}

from __future__ import annotations

{standard_imports}

# No telemetry, no automatic installs, and the same result on every run.
os.environ.update(ORT_DISABLE_TELEMETRY="1", POLYGRAPHY_AUTOINSTALL_DEPS="0", PYTHONHASHSEED="0")

import numpy as np
import onnx'''
_IMPORT = re.compile(r"^(?:import|from) (\w+).*\n", re.MULTILINE)
_FUTURE = "from __future__ import annotations\n"
_PARTS = {
    "invalid": ["run", "invalid"],
    "interface": ["interface"],
    "shape": ["run", "outputs"],
    "dtype": ["run", "outputs"],
    "values": ["run", "outputs"],
}


def optimizer_source(adapter: Adapter, passes: Sequence[str] | None, options: object) -> str:
    """Source that defines `optimize(model)`. `options` are the reference's."""
    names = None if passes is None else list(passes)
    if options is not None:
        call = f"rewrite.apply(model, {names!r}, options=rewrite.{options!r})"
        return adapter.source.replace("rewrite.apply(model)", call)
    if names is None:
        return adapter.source
    imports = adapter.source.partition("def optimize")[0]
    call = f"def optimize(model):\n    return run_passes(model, {names!r})\n"
    return f"{imports}{adapter.source_for_passes}\n\n{call}"


def script(
    title: str,
    verdict: Verdict,
    source: str,
    *,
    seconds: float,
    python: str,
    strict_initializers: bool,
) -> str:
    parts = [_read(name) for name in (*_PARTS.get(verdict, ()), "main")]
    check = _check(verdict, strict_initializers)
    head = _HEAD.format(
        facts="\n".join(map(_comment, [title, verdict.message])),
        standard_imports=_standard_imports("".join(parts)),
    )
    body = source.replace(_FUTURE, "").strip().replace("\n\n\n", "\n\n")
    sections = [
        head,
        f"def load_optimizer():\n{_indent(body)}\n\n    return optimize",
        *(_IMPORT.sub("", part).strip() for part in parts),
        'if __name__ == "__main__":\n'
        f"    main(load_optimizer, {check}, seconds={seconds!r}, python={python!r})\n",
    ]
    return "\n\n\n".join(sections)


def _read(part: str) -> str:
    text = (Path(__file__).with_name("parts") / f"{part}.py").read_text(encoding="utf-8")
    return re.sub(r"  # noqa.*", "", text.replace(_FUTURE, ""))


def _indent(text: str) -> str:
    return textwrap.indent(text, "    ")


def _standard_imports(text: str) -> str:
    lines = {match[0] for match in _IMPORT.finditer(text) if match[1] in sys.stdlib_module_names}
    return "".join(sorted(lines, key=lambda line: (line.startswith("from"), line))).strip()


def _check(verdict: Verdict, strict_initializers: bool) -> str:
    if verdict not in _PARTS:
        return "None"
    if verdict == "invalid":
        return "check"
    if verdict == "interface":
        return f"lambda *models: check(*models, {strict_initializers=})"
    limit = sys.float_info.max  # `inf` is no literal.
    tolerances = {name: min(limit, float(value)) for name, value in verdict.tolerances.items()}
    return f"lambda *models: check(*models, {tolerances=})"


def _comment(text: str) -> str:
    """Whatever a name holds, it stays inside the comment."""
    printable = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return textwrap.fill(printable, 100, initial_indent="# ", subsequent_indent="#   ")
