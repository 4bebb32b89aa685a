"""Puts `repro.py` together from the optimizer's adapter and the files in parts/."""

import re
import sys
import textwrap
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from pprint import pformat
from typing import NamedTuple

from onnx_conformance.results.terminal import printable


class Subject(NamedTuple):
    noun: str
    function: str
    """What its adapter defines."""
    method: str
    parts: tuple[str, ...]


OPTIMIZER = Subject(
    "optimizer",
    "optimize",
    "It optimizes before.onnx, which lies beside it, and checks the result.",
    ("outcomes", "files", "run", "interface", "outputs", "check", "main"),
)
RUNTIME = Subject(
    "runtime",
    "load",
    "It runs before.onnx on inputs.npz, and holds that against expected.npz, from onnxruntime.",
    ("outcomes", "files", "outputs", "runtime"),
)
_HEAD = '''\
"""Shows a fault in an ONNX {subject.noun}: `python repro.py` fails until the fault is fixed.

{subject.method}
It exits with 0 for a sound result, 1 for a fault, and 2 where it could not check.
"""

{facts}

from __future__ import annotations

{standard_imports}

# No telemetry, no automatic installs, and the same result on every run.
os.environ.update(ORT_DISABLE_TELEMETRY="1", POLYGRAPHY_AUTOINSTALL_DEPS="0", PYTHONHASHSEED="0")
sys.modules["openvino_telemetry"] = None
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
    subject: Subject,
    facts: Sequence[str],
    source: str,
    found: Mapping[str, object],
    rules: Mapping[str, object],
) -> str:
    """`facts` head it as comments, and `source` is the subject's adapter."""
    text = _parts(subject.parts)
    head = _HEAD.format(
        subject=subject,
        facts="\n".join(map(_comment, facts)),
        standard_imports=_standard_imports(text),
    )
    body = source.replace(_FUTURE, "").strip().replace("\n\n\n", "\n\n")
    loader = f"load_{subject.noun}"
    sections = [
        head,
        f"def {loader}():\n{textwrap.indent(body, '    ')}\n\n    return {subject.function}",
        f"FOUND = {_literal(found)}\nRULES = {_literal(rules)}",
        re.sub(r"\n{4,}", "\n\n\n", _IMPORT.sub("", text)).strip(),
        f'if __name__ == "__main__":\n    main({loader}, FOUND, RULES)\n',
    ]
    return "\n\n\n".join(sections)


@cache
def _parts(names: tuple[str, ...]) -> str:
    files = (Path(__file__).with_name("parts") / f"{part}.py" for part in names)
    text = "\n\n".join(file.read_text(encoding="utf-8") for file in files)
    return re.sub(r"  # (noqa|type:).*", "", text.replace(_FUTURE, ""))


def _literal(value: object) -> str:
    return pformat(value, width=92, compact=True)


def _standard_imports(text: str) -> str:
    lines = {match[0] for match in _IMPORT.finditer(text) if match[1] in sys.stdlib_module_names}
    return "".join(sorted(lines, key=lambda line: (line.startswith("from"), line))).strip()


def _comment(text: str) -> str:
    """Whatever a name holds, it stays inside the comment."""
    return textwrap.fill(printable(text), 100, initial_indent="# ", subsequent_indent="#   ")
