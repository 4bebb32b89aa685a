"""Reads NumPy files, and checks each header before any memory is set aside."""

import io
import math
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from onnx_conformance.errors import UsageError
from onnx_conformance.files import limits
from onnx_conformance.files.disk import reading
from onnx_conformance.files.signatures import other_format

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, SyntaxError, TokenError, RuntimeError)


class Allowance:
    """Counts the bytes of inputs against the limits."""

    def __init__(self) -> None:
        self._taken = 0

    def take(self, size: int, subject: str) -> None:
        self._taken += size
        for amount, limit, scope in (
            (size, limits.MAX_INPUT_BYTES, "one input"),
            (self._taken, limits.MAX_TOTAL_INPUT_BYTES, "all inputs"),
        ):
            if amount > limit:
                raise UsageError(
                    f"{subject} is too large: {limits.readable_size(amount)} is past "
                    f"the limit of {limits.readable_size(limit)} for {scope}"
                )


def is_npy(path: Path) -> bool:
    with reading(path) as file:
        return file.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX


def read_npy(path: Path, allowance: Allowance) -> NDArray[Any]:
    with reading(path) as file:
        _check_header(file, path.stat().st_size, allowance, f"{path}: the array")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def read_npz(path: Path, allowance: Allowance) -> dict[str, NDArray[Any]]:
    with reading(path) as file:
        head = file.read(limits.KIB)
        if not head:
            raise UsageError(f"{path}: the file is empty")
        if not head.startswith(b"PK"):
            known = (other_format(head) or "").replace("not ONNX", "not an .npz archive")
            raise UsageError(f"{path}: it is {known or 'not an .npz archive; use numpy.savez'}")
        try:
            with zipfile.ZipFile(file) as archive:
                return _read_members(archive, path, allowance)
        except UsageError:
            raise
        except (*_DAMAGE, ValueError) as error:
            raise UsageError(f"{path}: it is cut short (truncated) or corrupt: {error}") from None


def _read_members(
    archive: zipfile.ZipFile, path: Path, allowance: Allowance
) -> dict[str, NDArray[Any]]:
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
    for name, member in members.items():
        if name.endswith(".pkl"):
            raise UsageError(f"{path}: it holds a pickle, as torch.save writes; use numpy.savez")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile inflates the other methods without bound, even to read a header.
            raise UsageError(f"{path}: {name!r} is not compressed as numpy.savez_compressed does")
        with archive.open(member) as stream:
            _check_header(stream, member.file_size, allowance, f"{path}: array {name!r}")
    arrays = {}
    for name, member in members.items():
        with archive.open(member) as stream:
            arrays[name] = npy.read_array(stream, allow_pickle=False)
    return arrays


def _check_header(stream: IO[bytes], stored: int, allowance: Allowance, subject: str) -> None:
    # numpy reads as long a header as the file claims to have.
    head = io.BytesIO(stream.read(64 * limits.KIB))
    try:
        major, _ = npy.read_magic(head)
        read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, _, dtype = read_header(head)
    except (*_DAMAGE, ValueError):
        raise UsageError(f"{subject} is cut short, or not a NumPy array") from None
    if dtype.hasobject:
        raise UsageError(
            f"{subject} holds pickled Python objects, which could run code; save plain arrays"
        )
    if any(size < 0 for size in shape):
        raise UsageError(f"{subject} has a negative dimension")
    size = math.prod(shape) * max(dtype.itemsize, 1)
    allowance.take(size, subject)
    if head.tell() + size > stored:
        raise UsageError(f"{subject} is cut short (truncated)")
