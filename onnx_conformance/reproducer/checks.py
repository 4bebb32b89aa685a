"""Chooses how `repro.py` checks the optimizer's result, and by which rules."""

from dataclasses import asdict, is_dataclass
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto

from onnx_conformance.oracle.execution.arrays import distance, is_float
from onnx_conformance.oracle.verdict import WrongElements
from onnx_conformance.protos.declarations import innermost
from onnx_conformance.results.judgement import Judgement

_PARTS = {
    "invalid": ("run", "invalid"),
    "interface": ("interface",),
    "shape": ("run", "outputs"),
    "dtype": ("run", "outputs"),
    "values": ("run", "outputs"),
}
# The element types that numpy has, which are those that onnx had first.
_PLAIN_TYPES = range(TensorProto.FLOAT, TensorProto.COMPLEX64)
_MOST_ELEMENTS = 16


class ScriptCheck(NamedTuple):
    parts: tuple[str, ...]
    """Files in parts/. The last defines `check(before, after, rules)`."""
    rules: dict[str, Any]
    """Plain values, which the script holds as a literal."""


def check_for(fault: Judgement) -> ScriptCheck | None:
    """None where the fault is that the optimizer gives no model."""
    if fault.verdict not in _PARTS:
        return None
    if _needs_the_oracle(fault):
        keywords = {
            name: asdict(it) if is_dataclass(it) and not isinstance(it, type) else it
            for name, it in fault.compare_keywords.items()
            if it is not None
        }
        return ScriptCheck(("oracle",), keywords)
    rules, session = fault.rules, fault.optimizer.session(fault.passes)
    settings = {
        "allow": [*rules.allow],
        "strict_initializers": rules.strict_initializers,
        "custom_op_libraries": [*rules.custom_op_libraries],
        "session": session and (session.level, [*session.disabled]),
        "tolerances": {it.output + it.path: _limits(it) for it in fault.verdict.wrong_elements},
    }
    return ScriptCheck(_PARTS[fault.verdict], {name: it for name, it in settings.items() if it})


def _needs_the_oracle(fault: Judgement) -> bool:
    keywords, verdict = fault.compare_keywords, fault.verdict
    if fault.rules.lossy or fault.rules.op_definitions or keywords["adapt"]:
        return True
    if keywords["interface"].pinned or keywords["interface"].freed:
        return True
    is_hidden_by_outputs = verdict == "values" and not verdict.wrong_elements
    takes_a_run = verdict.inputs is not None or verdict == "dtype"
    return is_hidden_by_outputs or (takes_a_run and not _has_plain_types(fault.before))


def _has_plain_types(model: ModelProto) -> bool:
    values = (*model.graph.input, *model.graph.output)
    return all(innermost(it.type).tensor_type.elem_type in _PLAIN_TYPES for it in values)


def _limits(wrong: WrongElements) -> dict[int, float]:
    """Midway between rounding and the fault, since the mended rewrite may round otherwise."""
    limits = wrong.tolerances
    if is_float(wrong.expected.dtype):
        with np.errstate(all="ignore"):
            midway = np.sqrt(limits) * np.sqrt(distance(wrong.expected, wrong.actual))
        limits = np.where(np.isfinite(midway), midway, limits)
    return dict(zip(wrong.indices[:_MOST_ELEMENTS].tolist(), limits.tolist(), strict=False))
