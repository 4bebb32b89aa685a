"""What broadcasting does to shapes that may hold symbols."""

from collections.abc import Sequence

from onnx_conformance.rewrite import Array, Dim


def fits_into(operand: Sequence[Dim], shape: Sequence[Dim]) -> bool:
    """Whether broadcasting with `operand` leaves `shape` as it is, at every size of its symbols."""
    aligned = zip(reversed(operand), reversed(shape), strict=False)
    return len(operand) <= len(shape) and all(size in (1, dim) for size, dim in aligned)


def along_axis(constant: Array, axis: int, rank: int) -> Array | None:
    """The constant as a vector, if it varies along no other axis of a tensor of that rank."""
    position = axis % rank - (rank - constant.ndim)
    others = [size for index, size in enumerate(constant.shape) if index != position]
    return constant.ravel() if all(size == 1 for size in others) else None
