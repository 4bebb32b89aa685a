"""Other numbers in the same pattern: of another sign, rank or type."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from onnx import AttributeProto, TensorProto, helper

from onnx_conformance.cases.draft import Draft
from onnx_conformance.cases.mutations.tensors import must_be_positive, retype
from onnx_conformance.cases.preconditions import is_elementwise
from onnx_conformance.protos.declarations import fed_inputs
from onnx_conformance.protos.schemas import Array

from ._variants import Edit
from .company import read_strictly

_OTHER_TYPES = (TensorProto.INT32, TensorProto.INT64, TensorProto.UINT8)


def change_signs(draft: Draft) -> Iterator[Edit]:
    """Of each constant, indices too, and of each factor. One of a single sign gets both."""
    for name in _initializers(draft):
        values = draft.values(name)
        if values.dtype.kind in "if" and values.any() and not must_be_positive(draft, name):
            is_uniform = values.size > 1 and (values.min() >= 0 or values.max() <= 0)
            signs = np.resize((-1, 1), values.shape) if is_uniform else -1
            changed = np.asarray(values * signs, values.dtype)
            yield _label(draft, name), partial(draft.set_values, name, changed)
    for node in draft.operators():
        for it in node.attribute:
            if it.type == AttributeProto.FLOAT and it.f and it.name in ("alpha", "beta", "gamma"):
                yield f"{node.op_type}.{it.name}", partial(setattr, it, "f", -it.f)


def raise_ranks(draft: Draft) -> Iterator[Edit]:
    """A constant of one element outranks the data, and a later node needs the rank that it gives.

    Either the constant gains axes, or the inputs lose all of theirs.
    """

    def raise_rank(name: str, values: Array, of_scalars: bool) -> None:
        inputs = [it.type.tensor_type.shape.dim for it in fed_inputs(draft.graph)]
        for dims in inputs if of_scalars else ():
            del dims[:]
        rank = max(map(len, inputs), default=0)
        draft.set_values(name, values.reshape([1] * (rank + 1)))
        draft.model.CopyFrom(draft.finished())
        read_strictly(draft, "Concat")

    for name in _initializers(draft):
        values, readers = draft.values(name), draft.readers(name)
        if values.size == 1 and all(is_elementwise(draft.schema(it)) for it in readers):
            yield _label(draft, name), partial(raise_rank, name, values, False)
            yield f"{_label(draft, name)}.scalars", partial(raise_rank, name, values, True)


def change_element_type(draft: Draft) -> Iterator[Edit]:
    """Algebra that holds for floats may not hold where division rounds and sums wrap."""
    if any(draft.element(it.name) == TensorProto.FLOAT for it in fed_inputs(draft.graph)):
        for element in _OTHER_TYPES:
            label = helper.tensor_dtype_to_np_dtype(element).name
            yield label, partial(retype, draft, TensorProto.FLOAT, element)


def _initializers(draft: Draft) -> list[str]:
    return [it.name for it in draft.graph.initializer if draft.readers(it.name)]


def _label(draft: Draft, constant: str) -> str:
    reader = draft.readers(constant)[0]
    return f"{reader.op_type}.{list(reader.input).index(constant)}"
