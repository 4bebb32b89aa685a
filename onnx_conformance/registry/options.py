"""What a user tells the reference transforms, beyond their names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Options:
    input_shapes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """For `fix_input_shapes`: the shape to pin each input to."""
    dynamic: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """For `make_dims_dynamic`: the axes to free in each input."""
    strict_initializers: bool | None = None
    """Whether an initializer that is listed as an input must stay one. None goes by the model."""
