"""Steps that change how a model is written, or what surrounds its pattern."""

from importlib import import_module

from onnx_conformance.cases.choices import Rejected
from onnx_conformance.cases.context import contexts
from onnx_conformance.cases.draft import Draft
from onnx_conformance.cases.opsets import convert
from onnx_conformance.cases.patterns import NEWEST_OPSET, OLDEST_OPSET
from onnx_conformance.cases.text import ir_version_for
from onnx_conformance.protos.names import rename_tensors, tensor_names

_OPSETS_OF_IR_3 = (8, 9)
# What optimizers append to a name to make a new one.
_SUFFIXES = ("_0", "_1", "_new", "_fused", "_bias", "_weight", "_token_0", ":0", "/duplicated")


def change_opset(draft: Draft) -> None:
    opset = draft.pick([*range(OLDEST_OPSET, NEWEST_OPSET + 1), 10, 11, 12, 13, 17, 18])
    draft.model.CopyFrom(convert(draft.model, opset))


def change_ir_version(draft: Draft) -> None:
    """To 3, under which every initializer is an input too, or to a newer one than is needed."""
    if draft.rarely(4):
        draft.model.ir_version = draft.pick(
            range(draft.model.ir_version + 1, ir_version_for(NEWEST_OPSET) + 1)
        )
        return
    if draft.model.functions or len(draft.model.opset_import) > 1:
        raise Rejected("IR 3 is too old for this model")
    draft.model.CopyFrom(convert(draft.model, draft.pick(_OPSETS_OF_IR_3)))
    draft.model.ir_version = 3


def rename(draft: Draft) -> None:
    """To names that an optimizer might make up itself, or that it might take apart."""
    old = sorted(tensor_names(draft.graph))
    match draft.pick(("numbers", "numbers", "derived", "odd")):
        case "numbers":
            first = draft.integer(0, 3 * len(old))
            new = [str(first + at) for at in range(len(old))]
        case "derived":
            new = [
                draft.fresh_name(draft.pick(old) + draft.pick(_SUFFIXES)) if draft.flag() else it
                for it in old
            ]
        case _:
            stem = draft.pick(("/model/layer.0/", "onnx::Op_", "a b ", "τ"))
            new = [stem + it + draft.pick(("", ":0", ".1")) for it in old]
    rename_tensors(draft.graph, dict(zip(old, new, strict=True)))


def put_in_context(draft: Draft) -> None:
    if not draft.pick(contexts()).edit(draft.model):
        raise Rejected("the context has nothing to wrap")


def vary(draft: Draft) -> None:
    """Another spelling of its nodes, or other company for them."""
    variations = import_module("onnx_conformance.generators.variations").VARIATIONS
    draft.model.CopyFrom(draft.pick(list(variations.values())).draw(draft.model, draft.random))
