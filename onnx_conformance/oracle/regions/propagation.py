"""Inputs that carry a region's difference through the nodes behind it."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from onnx_conformance.oracle.execution.arrays import is_float, magnitude
from onnx_conformance.oracle.inputs.spaces import Sample, Space, TooLarge
from onnx_conformance.oracle.inputs.values import confined
from onnx_conformance.oracle.operators import Use
from onnx_conformance.oracle.regions.outcomes import Differs

_STANDS_OUT = 16  # Times the largest element, which leaves room for a factor on the way.


def propagating(suspect: Differs, grown: Space) -> Iterator[Sample]:
    """The values at which it differs, then those under which a wrong element is picked."""
    with suppress(TooLarge):
        if base := grown.at(grown.start, suspect.trial.sizes):
            values = suspect.trial.feed.items()
            yield (base := base.with_values({n: it for n, it in values if n in grown.inputs}))
            yield from _picking(suspect, grown, base)


def _picking(suspect: Differs, space: Space, base: Sample) -> Iterator[Sample]:
    """An index points at that element, or it is the largest or the smallest."""
    wrong = next((it for it in suspect.difference.wrong_elements if not it.path), None)
    if wrong is None:
        return
    place = np.unravel_index(wrong.indices[0], wrong.shape)
    for it in (it for it in space.inputs.values() if not it.container):
        value = base.feed[it.name]
        if it.use is Use.INDEX and it.name not in suspect.trial.feed:
            yield from (base.with_values({it.name: np.full_like(value, at)}) for at in place)
        elif is_float(it.dtype) and value.shape == tuple(wrong.shape) and not space.near_one:
            for sign in (1, -1):
                spiked = value.copy()
                spiked[place] = sign * _STANDS_OUT * (1 + magnitude(value).max())
                yield base.with_values({it.name: confined(it, spiked)})
