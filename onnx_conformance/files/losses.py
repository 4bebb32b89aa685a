"""What a model that was written and read back has lost, field by field."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from google.protobuf.unknown_fields import UnknownFieldSet
from onnx import ModelProto, TensorProto, numpy_helper

from onnx_conformance.files.external import is_external

_WORDS = {"attribute_proto": "default attribute", "metadata_props": "metadata"}
_MOST_KINDS = 8
Loss = tuple[str, str]
"""A kind of field, and the place that held it."""


def losses(model: ModelProto, copy: ModelProto) -> list[str]:
    """A phrase for each kind of field that differs. How a tensor is encoded plays no part."""
    if model == copy:
        return []
    places = defaultdict(list)
    for kind, place in _differences(model, copy, "the model"):
        places[kind].append(place)
    return [
        f"the {kind} of {first}" + (f" and of {len(others)} more" if others else "")
        for kind, (first, *others) in places.items()
    ][:_MOST_KINDS]


def _differences(ours: Any, theirs: Any, place: str) -> Iterator[Loss]:
    if name := getattr(ours, "name", ""):
        place = f"{ours.DESCRIPTOR.name.removesuffix('Proto').lower()} {name!r}"
    if len(UnknownFieldSet(ours)) != len(UnknownFieldSet(theirs)):
        yield "fields from a later release of onnx", place
    fields = dict.fromkeys(field for it in (ours, theirs) for field, _ in it.ListFields())
    if isinstance(ours, TensorProto) and not is_external(ours):
        data = [it for it in fields if it.name.endswith("_data")]
        fields = {it: None for it in fields if it not in data}
        if any(getattr(ours, it.name) != getattr(theirs, it.name) for it in data):
            yield from () if _have_same_values(ours, theirs) else [("values", place)]
    for field in fields:
        yield from _field_differences(field, ours, theirs, place)


def _field_differences(field: Any, ours: Any, theirs: Any, place: str) -> Iterator[Loss]:
    kind = _WORDS.get(field.name, field.name.replace("_", " "))
    old, new = getattr(ours, field.name), getattr(theirs, field.name)
    if field.has_presence:
        # A plain field that is left out has its default, but a size or a shape is then unknown.
        is_telling = field.message_type or field.containing_oneof
        if is_telling and ours.HasField(field.name) != theirs.HasField(field.name):
            yield kind, place
            return
        old, new = [old], [new]
    if len(old) != len(new):
        missing = [it.name for it in old if getattr(it, "name", "") and it not in new]
        yield kind, f"{place} ({missing[0]!r})" if missing else place
    elif field.message_type:
        for was, now in zip(old, new, strict=True):
            yield from () if was == now else _differences(was, now, place)
    elif list(map(repr, old)) != list(map(repr, new)):  # NaN is itself, and -0 is not 0.
        yield kind, place


def _have_same_values(ours: TensorProto, theirs: TensorProto) -> bool:
    try:
        old, new = numpy_helper.to_array(ours), numpy_helper.to_array(theirs)
    except (ValueError, TypeError, KeyError):
        return False
    if old.dtype.hasobject or old.shape != new.shape:
        return False
    is_nan = old != old  # Text keeps no NaN's payload.
    return np.array_equal(is_nan, new != new) and old[~is_nan].tobytes() == new[~is_nan].tobytes()
