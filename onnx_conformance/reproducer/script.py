"""Puts `repro.py` together from the optimizer's adapter and the check for one kind of fault."""

import re
import sys
import textwrap
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from pprint import pformat

from onnx_conformance.reproducer.checks import ScriptCheck
from onnx_conformance.results.terminal import printable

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


def script(
    facts: Sequence[str], source: str, check: ScriptCheck | None, *, seconds: float, python: str
) -> str:
    """`facts` head it as comments, and `source` defines `optimize(model)`."""
    parts = [_read(name) for name in (*(check.parts if check else ()), "main")]
    head = _HEAD.format(
        facts="\n".join(map(_comment, facts)), standard_imports=_standard_imports("".join(parts))
    )
    body = source.replace(_FUTURE, "").strip().replace("\n\n\n", "\n\n")
    call = "lambda *models: check(*models, RULES)" if check else "None"
    sections = [
        head,
        f"def load_optimizer():\n{_indent(body)}\n\n    return optimize",
        *(_IMPORT.sub("", part).strip() for part in parts),
        *([f"RULES = {pformat(check.rules, width=92, compact=True)}"] if check else []),
        'if __name__ == "__main__":\n'
        f"    main(load_optimizer, {call}, seconds={seconds!r}, python={python!r})\n",
    ]
    return "\n\n\n".join(sections)


@cache
def _read(part: str) -> str:
    text = (Path(__file__).with_name("parts") / f"{part}.py").read_text(encoding="utf-8")
    return re.sub(r"  # noqa.*", "", text.replace(_FUTURE, ""))


def _indent(text: str) -> str:
    return textwrap.indent(text, "    ")


def _standard_imports(text: str) -> str:
    lines = {match[0] for match in _IMPORT.finditer(text) if match[1] in sys.stdlib_module_names}
    return "".join(sorted(lines, key=lambda line: (line.startswith("from"), line))).strip()


def _comment(text: str) -> str:
    """Whatever a name holds, it stays inside the comment."""
    return textwrap.fill(printable(text), 100, initial_indent="# ", subsequent_indent="#   ")
