"""The sizes past which a file is refused, or handled another way, and the memory left."""

import ctypes
import gc
import mmap
import re

KIB, MIB, GIB = 2**10, 2**20, 2**30

MAX_PROTOBUF_BYTES = 2 * GIB - 1
MAX_TEXT_BYTES = 512 * MIB
MAX_INPUT_BYTES = GIB
"""For one input tensor."""
MAX_TOTAL_INPUT_BYTES = 4 * GIB
"""For all that one `--inputs` path holds."""

MAX_SUBGRAPH_DEPTH = 30
"""Protobuf reads 100 levels of messages, and each subgraph takes three."""
MAX_BRACKET_DEPTH = 200
"""Text parsers recurse on brackets, of which JSON needs five a subgraph."""

IN_MEMORY_BYTES = GIB
"""A bigger model's external tensors stay on disk, which leaves it room to grow."""
HEAVY_BYTES = 8 * MIB
"""From here on, weights reach the oracle's child through a temporary file."""
SMALL_TENSOR_BYTES = 64 * KIB
"""These are always loaded: shape inference and the guards read them."""


_NO_MEMORY = re.compile(
    "bad_alloc|MemoryError|alloc failed|(failed to|cannot|unable to) allocate|out of memory"
    "|failed to map segment|memory allocation",
    re.IGNORECASE,
)


def is_short_of_memory(wanted: int = GIB) -> bool:
    """Whether this process may not take so much more. The probe touches no page."""
    try:
        mmap.mmap(-1, wanted, mmap.MAP_PRIVATE).close()
    except (OSError, MemoryError):
        return True
    return False


def require_memory(wanted: int) -> None:
    """For native code that crashes, or blames the model, where an allocation fails."""
    if wanted > MIB and is_short_of_memory(wanted):
        raise MemoryError


def release_memory() -> None:
    """Give back what is no longer used. glibc would keep it, beside all that a child takes."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def is_out_of_memory(failure: BaseException | str) -> bool:
    """Native code words a failed allocation in many ways, so any failure near the limit counts."""
    is_named = isinstance(failure, MemoryError) or _NO_MEMORY.search(str(failure))
    return bool(is_named) or is_short_of_memory(64 * MIB)


def readable_size(size: float) -> str:
    for unit, scale in (("GiB", GIB), ("MiB", MIB), ("KiB", KIB)):
        if size >= scale:
            return f"{size / scale:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{size:.0f} B"
