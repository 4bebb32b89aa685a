"""The sizes past which a file is refused, or handled another way, and the memory left."""

import ctypes
import errno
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


# onnxruntime and protobuf have no error type for a failed allocation. A message may hold any name
# from the model, so only their own closing words count.
_FAILED_ALLOCATION = re.compile(
    r"(Status Message|Exception during \w+): (std::bad_alloc|bad allocation)\Z"
    r"|: Arena alloc failed\Z|Failed to allocate memory for requested buffer of size \d+\s*\Z"
)
# What Python, the C++ runtime, the loader and OpenBLAS print last, as the process dies of it.
_DEATH_BY_MEMORY = re.compile(
    r"^([\w.]*MemoryError\b|\s*what\(\): +std::bad_alloc|ImportError: .* failed to map segment"
    r"|cannot allocate memory|OpenBLAS.* memory allocation).*\s*\Z",
    re.IGNORECASE | re.MULTILINE,
)


def is_short_of_memory(wanted: int = GIB) -> bool:
    """Whether this process may not take so much more. The probe touches no page."""
    try:
        mmap.mmap(-1, wanted, access=mmap.ACCESS_COPY).close()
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
    if trim := getattr(ctypes.pythonapi, "malloc_trim", None):
        trim(0)


def is_out_of_memory(failure: BaseException | str) -> bool:
    """For an error, or the output of a process that died. Any failure near the limit counts."""
    if isinstance(failure, str):
        is_said = _DEATH_BY_MEMORY.search(failure)
    else:
        is_said = _FAILED_ALLOCATION.search(str(failure))
    is_typed = isinstance(failure, MemoryError) or getattr(failure, "errno", None) == errno.ENOMEM
    return is_typed or bool(is_said) or is_short_of_memory(64 * MIB)


def readable_size(size: float) -> str:
    for unit, scale in (("GiB", GIB), ("MiB", MIB), ("KiB", KIB)):
        if size >= scale:
            return f"{size / scale:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{size:.0f} B"
