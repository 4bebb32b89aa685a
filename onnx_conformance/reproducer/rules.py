"""The rules by which `repro.py` checks a result, as plain values that it can hold as a literal."""

from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np

from onnx_conformance.files.relative import relative_path
from onnx_conformance.oracle.execution.arrays import distance, is_float
from onnx_conformance.oracle.verdict import Verdict, WrongElements
from onnx_conformance.results.judgement import Judgement
from onnx_conformance.runtimes.spec import Runtime

_MOST_SLACK = 100  # Stale memory may be wrong by 1e30 in one run, and by 1 in the next.
_MOST_ELEMENTS = 16
_KNOWN_TO_THE_SCRIPT = ("rtol", "atol", "strict_initializers", "custom_op_libraries", "session")


def rules_for(fault: Judgement) -> dict[str, Any]:
    """`compare` holds the keywords for the oracle, which the script asks where it is installed."""
    rules, verdict = fault.rules, witness_of(fault)
    keywords = fault.compare_keywords | {
        "custom_op_libraries": list(map(relative_path, rules.custom_op_libraries)),
        "runtime": None,
        "op_definitions": rules.op_definitions and relative_path(rules.op_definitions),
    }
    keywords = {name: plain for name, it in keywords.items() if (plain := _plain(it)) is not None}
    # The script would take what these allow for a fault.
    allows_more = rules.lossy or keywords.keys() & {"op_definitions", "adapt", "interface"}
    # With no faulty model to try its check on, it could not tell that it is blind.
    is_hidden = "session" in keywords and verdict == "values" and not verdict.wrong_elements
    return {
        **{name: keywords[name] for name in _KNOWN_TO_THE_SCRIPT if name in keywords},
        "allow": [*rules.allow],
        "wrong": {it.output + it.path: _limits(it) for it in verdict.wrong_elements},
        "needs_oracle": bool(allows_more or is_hidden),
        "compare": keywords,
    }


def rules_for_a_runtime(fault: Judgement, runtime: Runtime) -> dict[str, Any]:
    rules = fault.rules
    return {
        "allow": [],
        "rtol": rules.rtol or 0,
        "atol": rules.atol or 0,
        "wrong": {it.output + it.path: _limits(it) for it in fault.verdict.wrong_elements},
        "keywords": {} if runtime.passes is None else {"passes": [*runtime.passes]},
    }


def witness_of(fault: Judgement) -> Verdict:
    """The verdict with the telling inputs, which may lie behind a changed interface."""
    behind = fault.behind.judgement if fault.behind and fault.behind.allowed_by else None
    return behind.verdict if behind and behind.verdict.is_fault else fault.verdict


def _plain(value: object) -> object:
    """None for what is empty."""
    if is_dataclass(value) and not isinstance(value, type):
        return fields if any((fields := asdict(value)).values()) else None
    return None if value in ((), []) else value


def _limits(wrong: WrongElements) -> dict[int, float]:
    """Midway between rounding and the fault, since the mended rewrite may round otherwise."""
    limits = wrong.tolerances
    if is_float(wrong.expected.dtype):
        with np.errstate(all="ignore"):
            midway = np.sqrt(limits) * np.sqrt(distance(wrong.expected, wrong.actual))
        limits = np.where(np.isfinite(midway), np.minimum(midway, _MOST_SLACK * limits), limits)
    limits = np.nan_to_num(limits)  # Infinity has no literal.
    return dict(zip(wrong.indices[:_MOST_ELEMENTS].tolist(), limits.tolist(), strict=False))
