"""Bytes and text on disk: careful reads, atomic writes and harmless names."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from onnx_conformance.errors import UsageError
from onnx_conformance.files.limits import MAX_TEXT_BYTES, readable_size

AnyPath = str | os.PathLike[str]

_PLAIN_NAME = re.compile(r"[a-z0-9_]([a-z0-9_.-]{0,98}[a-z0-9_])?")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


@contextmanager
def reading(path: AnyPath) -> Iterator[BinaryIO]:
    """Open a file; whatever the system refuses becomes a `UsageError`."""
    if "\0" in os.fspath(path):
        raise UsageError(f"{os.fspath(path)!r}: a path cannot hold a NUL character")
    try:
        with Path(path).open("rb") as file:
            yield file
    except FileNotFoundError:
        cause = "it is a link whose target is missing" if Path(path).is_symlink() else ""
        raise UsageError(f"{path}: {cause or 'no such file'}") from None
    except IsADirectoryError:
        raise UsageError(f"{path}: it is a folder, not a file") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot read it: {error.strerror or error}") from None


def read_bytes(path: AnyPath, limit: int, advice: str = "") -> bytes:
    with reading(path) as file:
        size = os.fstat(file.fileno()).st_size
        if size <= limit:
            # A pipe reports no size.
            data = file.read(size or limit + 1)
            if len(data) <= limit:
                return data
    raise UsageError(f"{path}: it is larger than the limit of {readable_size(limit)}{advice}")


def read_text(path: AnyPath) -> str:
    """The text of a file however an editor saved it, with `\\n` for line ends."""
    return decode_text(read_bytes(path, MAX_TEXT_BYTES), path)


def decode_text(data: bytes, path: AnyPath) -> str:
    try:
        # It goes by the first bytes. Detectors that go by statistics misread some valid UTF-8.
        return normalized(data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"{path}: line {line} is not {error.encoding.upper()} text; save the file as UTF-8"
        ) from None


def normalized(text: str) -> str:
    """Without what an editor may add: a byte order mark, or other line ends."""
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


@contextmanager
def writing(path: AnyPath) -> Iterator[None]:
    """Whatever the system refuses while `path` is written becomes a `UsageError`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (FileExistsError, NotADirectoryError):
        raise UsageError(f"{path}: cannot write it: a part of its folder is a file") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot write it: {error.strerror or error}") from None


def check_writable(path: AnyPath) -> None:
    """Raise what writing would, without creating anything."""
    target = Path(path).absolute()
    with writing(path):
        if target.is_dir():
            raise UsageError(f"{path}: cannot write it: it is a folder; name a file")
        folder = next(parent for parent in target.parents if parent.exists())
        if not folder.is_dir():
            raise NotADirectoryError
        if not os.access(folder, os.W_OK) and not target.is_char_device():
            raise UsageError(f"{path}: cannot write it: no permission to write in {folder}")


@contextmanager
def draft_beside(target: Path) -> Iterator[tuple[Path, BinaryIO]]:
    """A new file, as private as the target, that is removed unless it has been renamed."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.is_file():
                shutil.copymode(target, draft)
            yield draft, file
    finally:
        with suppress(OSError):
            draft.unlink()


def write_atomically(path: AnyPath, data: bytes, *, durable: bool = False) -> None:
    """Write all of a file or none of it, creating its folder.

    A file that was there keeps its permissions. A link is replaced, not followed, so a download
    cache behind it stays whole. `durable` also waits for the disk, against a power cut.
    """
    target = Path(path)
    with writing(path):
        if target.is_char_device() or target.is_fifo():
            target.write_bytes(data)
            return
        with draft_beside(target) as (draft, file):
            with file:
                file.write(data)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(target)


def safe_name(text: str) -> str:
    """One harmless path component; different texts differ, even where case is ignored."""
    if _PLAIN_NAME.fullmatch(text) and not _WINDOWS_DEVICE.fullmatch(text):
        return text
    readable = re.sub(r"[^A-Za-z0-9_-]+", "_", text)[:80].strip("-")
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]
    # No plain name holds a `+`, so none can imitate this one.
    return f"{readable or '_'}+{digest}"
