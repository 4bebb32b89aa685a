"""The graphs of a formula: plain ones, and those that are one step from plain."""

from contextlib import suppress
from functools import cache
from itertools import accumulate
from random import Random

from onnx import ModelProto, TensorProto

from onnx_conformance.cases import Rejected
from onnx_conformance.cases.bundles import bundle
from onnx_conformance.cases.mutations import LOCAL_STEPS, mutate, nodes
from onnx_conformance.cases.roles import ELEMENTS
from onnx_conformance.protos.schemas import NEWEST_OPSET

from .formulas import draw_formula, opsets_for
from .recipes import recipes

# Arguments became inputs at 11, 13 and 18, and a pass often knows only one of the forms.
_OPSETS = (*[18] * 11, *[13] * 4, 17, 17, 11, 11, 21, NEWEST_OPSET)
_INTEGERS = (TensorProto.INT32, TensorProto.INT64)
TURNS = (
    "plain",
    "plain",
    "mutant",
    "integers",
    "shared",
    "mutant",
    "any",
    "mutant",
    "mutant",
    "plain",
    "mutant",
)
"""How a formula's graphs differ, in turn, so that a few of them already hold each kind."""
_PARTS = 5
_TRIES = 6


def draw_opset(formula: str, random: Random) -> int:
    possible = opsets_for(formula)
    return random.choice([it for it in _OPSETS if it in possible] or [max(possible)])


def draw_variant(formula: str, turn: str, opset: int, random: Random) -> ModelProto:
    elements = {"integers": _INTEGERS, "any": ELEMENTS}.get(turn, [TensorProto.FLOAT])
    for attempt in range(_TRIES):
        with suppress(Rejected):
            model = draw_formula(
                formula, opset, random, elements if attempt < _TRIES - 2 else ELEMENTS
            )
            if turn not in ("mutant", "shared"):
                return model
            can_share = turn == "shared" and len(model.graph.node) > 1
            return (
                mutate(model, random, {nodes.expose_result: 1} if can_share else LOCAL_STEPS)
                or model
            )
    raise Rejected(f"no graph of {formula} turned up")


def draw_bundle(random: Random) -> ModelProto:
    """A few graphs, each of another formula."""
    formulas, weights = _weighted()
    first, *others = random.choices(formulas, cum_weights=weights, k=_PARTS)
    opset = draw_opset(first, random)
    parts = [draw_variant(first, random.choice(TURNS), opset, random)]
    for formula in (it for it in others if opset in opsets_for(it)):
        with suppress(Rejected):
            part = draw_variant(formula, random.choice(TURNS), opset, random)
            parts += [part] if part.opset_import == parts[0].opset_import else []
    return bundle(parts)


@cache
def _weighted() -> tuple[list[str], list[int]]:
    return list(recipes()), list(accumulate(recipes().values()))
