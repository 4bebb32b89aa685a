"""Puts `repro.py` together from the optimizer's adapter and the files in parts/."""

import re
import sys
import textwrap
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from pprint import pformat

from onnx_conformance.results.terminal import printable

_PARTS = ("outcomes", "run", "interface", "outputs", "check", "main")
_HEAD = '''\
"""Shows a fault in an ONNX optimizer: `python repro.py` fails until the fault is fixed.

It optimizes before.onnx, which lies beside it, and checks the result. The exit code is 0 for a
sound result, 1 for a fault, and 2 where it could not check, as when an import fails.
"""

{facts}

from __future__ import annotations

{standard_imports}

# No telemetry, no automatic installs, and the same result on every run.
os.environ.update(ORT_DISABLE_TELEMETRY="1", POLYGRAPHY_AUTOINSTALL_DEPS="0", PYTHONHASHSEED="0")
__file__ = os.path.abspath(__file__)


def give_up(*error):
    """Python's own exit code for an error is 1, which would read as a fault."""
    sys.__excepthook__(*error)
    print("NOT CHECKED: the script failed", file=sys.stderr, flush=True)
    os._exit(2)


if __name__ == "__main__" and "--serve" not in sys.argv:
    sys.excepthook = give_up

import numpy as np
import onnx'''
_IMPORT = re.compile(r"^(?:import|from) (\w+)[^(\n]*(?:\([^)]*\))?\n", re.MULTILINE)
_FUTURE = "from __future__ import annotations\n"


def script(
    facts: Sequence[str], source: str, found: Mapping[str, object], rules: Mapping[str, object]
) -> str:
    """`facts` head it as comments, and `source` defines `optimize(model)`."""
    text = _parts()
    head = _HEAD.format(
        facts="\n".join(map(_comment, facts)), standard_imports=_standard_imports(text)
    )
    body = source.replace(_FUTURE, "").strip().replace("\n\n\n", "\n\n")
    sections = [
        head,
        f"def load_optimizer():\n{textwrap.indent(body, '    ')}\n\n    return optimize",
        f"FOUND = {_literal(found)}\nRULES = {_literal(rules)}",
        re.sub(r"\n{4,}", "\n\n\n", _IMPORT.sub("", text)).strip(),
        'if __name__ == "__main__":\n    main(load_optimizer, FOUND, RULES)\n',
    ]
    return "\n\n\n".join(sections)


@cache
def _parts() -> str:
    files = (Path(__file__).with_name("parts") / f"{part}.py" for part in _PARTS)
    text = "\n\n".join(file.read_text(encoding="utf-8") for file in files)
    return re.sub(r"  # noqa.*", "", text.replace(_FUTURE, ""))


def _literal(value: object) -> str:
    return pformat(value, width=92, compact=True)


def _standard_imports(text: str) -> str:
    lines = {match[0] for match in _IMPORT.finditer(text) if match[1] in sys.stdlib_module_names}
    return "".join(sorted(lines, key=lambda line: (line.startswith("from"), line))).strip()


def _comment(text: str) -> str:
    """Whatever a name holds, it stays inside the comment."""
    return textwrap.fill(printable(text), 100, initial_indent="# ", subsequent_indent="#   ")
