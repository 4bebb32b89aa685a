"""Other spellings of one node. All but `leave_out_inputs` compute the same."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnx.defs import OpSchema

from onnx_conformance.cases import Rejected
from onnx_conformance.cases.arguments import Arguments, set_input
from onnx_conformance.cases.draft import Draft
from onnx_conformance.cases.preconditions import FIRST_OPSET_WITH_NEGATIVE_AXES
from onnx_conformance.cases.roles import FAR
from onnx_conformance.protos.schemas import decode, find_schema
from onnx_conformance.protos.walk import all_nodes

from ._implied import implied_value
from ._variants import Edit

_OPTIONAL = OpSchema.FormalParameterOption.Optional
_LISTS = {"int64s": np.int64, "floats": np.float32, "strings": np.object_}
_ML_WITH_TENSORS = 4
# A Loop might never end, and onnxruntime fails on a Squeeze whose axes have the empty name.
_NEED_THEIR_INPUTS = ("Loop", "Squeeze")


def write_defaults(draft: Draft) -> Iterator[Edit]:
    for it in _described(draft):
        given = {attribute.name for attribute in it.node.attribute}
        for name, default in _defaults(it.schema):
            # Some, such as those of Constant and LabelEncoder, exclude their fellows.
            if name not in given and not name.startswith("default_"):
                yield _label(it, name), partial(it.node.attribute.append, default)


def leave_out_defaults(draft: Draft) -> Iterator[Edit]:
    for it in _described(draft):
        defaults = {name: decode(default) for name, default in _defaults(it.schema)}
        for name in filter(it.is_given, _optional_arguments(it.schema)):
            plain = defaults.get(name, implied_value(it, name))
            with suppress(Rejected):
                if plain is not None and np.array_equal(it[name], plain):
                    yield _label(it, name), partial(it.__setitem__, name, None)


def write_implied(draft: Draft) -> Iterator[Edit]:
    for it in _described(draft):
        for name in _optional_arguments(it.schema):
            if not it.is_given(name) and (value := implied_value(it, name)) is not None:
                yield _label(it, name), partial(it.__setitem__, name, value)


def name_absent_inputs(draft: Draft) -> Iterator[Edit]:
    """Up to each absent input after the last one that is given."""
    for it in _described(draft):
        for count, formal in _absent(it.node.input, it.schema.inputs):
            yield _label(it, formal.name), partial(_pad, it.node.input, count)


def leave_out_inputs(draft: Draft) -> Iterator[Edit]:
    """The empty name in place of an optional input that was given."""
    for it in (it for it in _described(draft) if it.node.op_type not in _NEED_THEIR_INPUTS):
        for place, (name, formal) in enumerate(zip(it.node.input, it.schema.inputs, strict=False)):
            if name and formal.option == _OPTIONAL:
                yield _label(it, formal.name), partial(it.node.input.__setitem__, place, "")


def name_absent_outputs(draft: Draft) -> Iterator[Edit]:
    """Not for BatchNormalization, where the number of outputs says whether it trains."""
    for it in (it for it in _described(draft) if it.node.op_type != "BatchNormalization"):
        for count, formal in _absent(it.node.output, it.schema.outputs):
            yield _label(it, formal.name), partial(_pad, it.node.output, count)


def write_all(draft: Draft) -> Iterator[Edit]:
    """Defaults and implied values, as an exporter that omits nothing writes them."""
    yield from (*write_defaults(draft), *write_implied(draft))


def use_other_forms(draft: Draft) -> Iterator[Edit]:
    for it in _described(draft):
        for form in (_from_other_end, _narrow_indices, _far_ends, _inferred_size, _tensors):
            with suppress(Rejected):
                yield from form(it)


def _from_other_end(it: Arguments) -> Iterator[Edit]:
    if it.draft.opset < FIRST_OPSET_WITH_NEGATIVE_AXES or it.node.op_type.endswith("Linear"):
        return
    for name in ("axis", "axes"):
        given = it[name] if it.is_given(name) else it.default(name)
        if given is not None and np.size(given):
            is_new = it.node.op_type in ("Unsqueeze", "OneHot")
            rank = len(it.shape) + is_new * np.size(given)
            other = np.where(np.less(given, 0), np.add(given, rank), np.subtract(given, rank))
            if np.all(np.less(given, rank)):
                yield _label(it, f"{name}.other_end"), partial(_set_like, it, name, other)


def _narrow_indices(it: Arguments) -> Iterator[Edit]:
    """All of one node's together, since they may share a type."""
    draft = it.draft
    places = [
        at
        for at, (name, formal) in enumerate(zip(it.node.input, it.schema.inputs, strict=False))
        if name and formal.types >= {"tensor(int32)", "tensor(int64)"} and len(formal.types) == 2
    ]

    def narrow() -> None:
        limits = np.iinfo(np.int32)
        wide = [draft.values(it.node.input[at]) for at in places]
        for at, values in zip(places, wide, strict=True):
            narrowed = np.asarray(values.clip(limits.min, limits.max), np.int32)
            set_input(it.node, at, draft.add_constant(narrowed))

    if places and all(draft.element(it.node.input[at]) == TensorProto.INT64 for at in places):
        yield _label(it, "int32"), narrow


def _far_ends(it: Arguments) -> Iterator[Edit]:
    """Exporters write the largest number for a Slice that runs to the end."""
    if it.node.op_type == "Slice" and it.draft.is_static(it.node.input[0]):
        ends, sizes = np.array(it["ends"]), it.sizes[: len(it["ends"])]
        if len(sizes) == len(ends) and (ends == sizes).any():
            far = np.where(ends == sizes, FAR if it.is_attribute("ends") else 2**31 - 1, ends)
            yield _label(it, "ends.far"), partial(_set_like, it, "ends", far)


def _inferred_size(it: Arguments) -> Iterator[Edit]:
    """A Reshape's target with a -1, and with a 0 for each size that stays."""
    if it.node.op_type == "Reshape" and it.draft.is_static(it.node.input[0]):
        target = it["shape"]
        if target and min(target) > 0:
            yield _label(it, "shape.inferred"), partial(_set_like, it, "shape", [*target[:-1], -1])
            copied = [0 if it.shape[at : at + 1] == (n,) else n for at, n in enumerate(target)]
            if 0 in copied and not it["allowzero"]:
                yield _label(it, "shape.copied"), partial(_set_like, it, "shape", copied)


def _tensors(it: Arguments) -> Iterator[Edit]:
    """Newer versions of ai.onnx.ml take `keys_tensor` for `keys_floats`, and the like."""
    newer = find_schema(it.node.op_type, _ML_WITH_TENSORS, it.node.domain)
    if it.node.domain != "ai.onnx.ml" or newer is None:
        return
    for attribute in it.node.attribute:
        stem, _, kind = attribute.name.rpartition("_")
        for name in (f"{stem}_tensor", f"{attribute.name}_as_tensor"):
            if name in newer.attributes and name != attribute.name:
                dtype = _LISTS.get(kind.removesuffix("s") + "s", np.float32)
                yield _label(it, name), partial(_as_tensor, it, attribute.name, name, dtype)


def _as_tensor(it: Arguments, old: str, new: str, dtype: Any) -> None:
    attribute = next(each for each in it.node.attribute if each.name == old)
    values = np.array(helper.get_attribute_value(attribute), dtype, ndmin=1)
    attribute.CopyFrom(helper.make_attribute(new, numpy_helper.from_array(values)))
    for entry in it.draft.model.opset_import:
        if entry.domain == it.node.domain:
            entry.version = max(entry.version, _ML_WITH_TENSORS)


def _set_like(it: Arguments, name: str, values: Any) -> None:
    """In the type that the argument has now."""
    position = it.position(name)
    dtype = np.int64 if position is None else it.draft.dtype(it.node.input[position])
    it[name] = np.array(values, dtype)


def _described(draft: Draft) -> Iterator[Arguments]:
    """The nodes that have a schema, those in subgraphs too."""
    nodes = (it for it in all_nodes(draft.graph) if it.op_type != "Constant")
    return (Arguments.of(draft, it) for it in nodes if draft.schema(it))


def _defaults(schema: OpSchema) -> Iterator[tuple[str, AttributeProto]]:
    declared = sorted(schema.attributes.items())
    return ((name, it.default_value) for name, it in declared if it.default_value.type)


def _optional_arguments(schema: OpSchema) -> list[str]:
    attributes = sorted(name for name, it in schema.attributes.items() if not it.required)
    return attributes + [it.name for it in schema.inputs if it.option == _OPTIONAL]


def _absent(names: Any, formals: Any) -> Iterator[tuple[int, Any]]:
    counted = list(enumerate(formals, start=1))[len(names) :]
    return ((count, it) for count, it in counted if it.option == _OPTIONAL)


def _pad(names: Any, count: int) -> None:
    names.extend([""] * (count - len(names)))


def _label(it: Arguments, what: str) -> str:
    return f"{it.node.op_type}.{what}"
