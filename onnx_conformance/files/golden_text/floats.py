"""Float tensors, whole or as fingerprints, compared up to their last digits."""

import hashlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

# The relative difference that counts as last digits. Other types compare exactly.
TOLERANCES: dict[int, float] = {
    TensorProto.DOUBLE: 1e-12,
    TensorProto.FLOAT: 1e-5,
    TensorProto.FLOAT16: 2e-3,
    TensorProto.BFLOAT16: 1.6e-2,
}
_PARTS = 8
# Values from here up are masks or bounds. In a sum they would drown the weights beside them.
_EXTREME = 1e30


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


@dataclass(frozen=True)
class Fingerprint:
    """The norm, and for each eighth of the tensor a sum with fixed random coefficients.

    Unlike a hash it moves little when the last digits do. Unlike a mean it moves when two
    values change places.
    """

    norm: float
    sums: tuple[float, ...]
    extremes: str  # a hash of where infinities, NaNs and huge values are, or "none"

    @classmethod
    def of(cls, array: NDArray[Any]) -> Self:
        random = np.random.RandomState(0)
        squares, sums, extremes = 0.0, [], b""
        for index, narrow in enumerate(np.array_split(array.ravel(), _PARTS)):
            part = narrow.astype(np.float64)
            places = np.flatnonzero(~(np.abs(part) < _EXTREME))
            if places.size:
                spelled = ",".join(f"{value:.3g}" for value in part[places])
                extremes += f"{index}:{spelled}".encode() + places.astype("<i8").tobytes()
                part[places] = 0
            coefficients = random.random_sample(part.size) - 0.5
            coefficients += np.copysign(0.5, coefficients)  # none near 0, so every value counts
            squares += float(np.square(part).sum())
            sums.append(float((part * coefficients).sum()))
        return cls(squares**0.5, tuple(sums), digest(extremes) if extremes else "none")

    @classmethod
    def from_entries(cls, entries: dict[str, str]) -> Self:
        sums = tuple(map(float, entries["sums"].split()))
        if len(sums) != _PARTS:
            raise ValueError(f"a fingerprint has {len(sums)} sums, not {_PARTS}")
        return cls(float(entries["norm"]), sums, entries.get("extremes", "none"))

    def entries(self, tolerance: float) -> dict[str, str]:
        digits = 3 - int(np.log10(tolerance))
        sums = " ".join(f"{value:.{digits}g}" for value in self.sums)
        extremes = {} if self.extremes == "none" else {"extremes": self.extremes}
        return {"norm": f"{self.norm:.{digits}g}", "sums": sums, **extremes}

    def close_to(self, other: Self, tolerance: float) -> bool:
        gaps = np.subtract([self.norm, *self.sums], [other.norm, *other.sums])
        within = np.abs(gaps) <= tolerance * min(self.norm, other.norm)
        return self.extremes == other.extremes and bool(within.all())


@dataclass(frozen=True)
class Floats:
    """The content of one float tensor or attribute."""

    content: NDArray[Any] | Fingerprint
    tolerance: float

    def fingerprint(self) -> Fingerprint:
        known = self.content
        return known if isinstance(known, Fingerprint) else Fingerprint.of(known)

    def close_to(self, other: Self) -> bool:
        if isinstance(self.content, Fingerprint) or isinstance(other.content, Fingerprint):
            return self.fingerprint().close_to(other.fingerprint(), self.tolerance)
        if self.content.shape != other.content.shape:
            return False
        if np.array_equal(self.content, other.content):
            return True
        mine, theirs = self.content.astype(np.float64), other.content.astype(np.float64)
        # A folded weight that cancels to nearly 0 carries the rounding of its typical terms.
        sizes = np.abs(mine[(mine != 0) & (np.abs(mine) < _EXTREME)])
        typical = float(np.quantile(sizes, 0.5, method="lower")) if sizes.size else 0.0
        return np.allclose(theirs, mine, self.tolerance, self.tolerance * typical, equal_nan=True)
