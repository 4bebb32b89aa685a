"""The same model in each opset that spells one of its operators otherwise."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from onnx_conformance.cases import Rejected
from onnx_conformance.cases.draft import Draft
from onnx_conformance.cases.opsets import convert
from onnx_conformance.protos.schemas import NEWEST_OPSET, find_schema
from onnx_conformance.protos.walk import operators

from ._variants import Edit
from .spellings import write_all


def change_opset(draft: Draft) -> Iterator[Edit]:
    """As it converts, and with all written out, which brings in that opset's own arguments."""
    ops = sorted({it for it in operators(draft.model) if find_schema(it, draft.opset)})
    seen = {_spelling(op, draft.opset) for op in ops}
    for opset in range(1, NEWEST_OPSET + 1):
        new = [op for op in ops if _spelling(op, opset) not in seen]
        if new and all(find_schema(op, opset) for op in ops):
            seen.update(_spelling(op, opset) for op in new)
            label = f"{'+'.join(new)}.{opset}"
            yield label, partial(_convert, draft, opset, is_written_out=False)
            yield f"{label}.written", partial(_convert, draft, opset, is_written_out=True)


def _spelling(op: str, opset: int) -> object:
    """Versions that only add types count as one. The oldest that onnxruntime supports is 7."""
    schema = find_schema(op, opset)
    inputs = schema and tuple((it.name, it.option) for it in schema.inputs)
    return op, opset < 7, inputs, schema and frozenset(schema.attributes)


def _convert(draft: Draft, opset: int, is_written_out: bool) -> None:
    converted = Draft(convert(draft.model, opset), draft.random)
    for _, edit in write_all(converted) if is_written_out else ():
        with suppress(Rejected):
            edit()
    draft.model.CopyFrom(converted.model)
