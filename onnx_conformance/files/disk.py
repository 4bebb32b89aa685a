"""Bytes and text on disk: careful reads, atomic writes and harmless names."""

import hashlib
import json
import os
import re
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from onnx_conformance.errors import UsageError
from onnx_conformance.files.limits import MAX_TEXT_BYTES, readable_size

AnyPath = str | os.PathLike[str]

# A virus scanner or a search index lets go of a file in well under this.
_SECONDS_FOR_A_READER = 2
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
    except OSError as error:
        if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
            raise UsageError(f"{path}: it is a folder, not a file") from None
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
        _refuse_a_folder(path)
        with suppress(FileNotFoundError):
            target.lstat()  # It fails on a name that the system forbids.
        folder = next((it for it in target.parents if it.exists()), Path(target.anchor))
        if not stat.S_ISDIR(folder.stat().st_mode):  # On Windows, even the drive may be missing.
            raise NotADirectoryError
        if not os.access(folder, os.W_OK) and not target.is_char_device():
            raise UsageError(f"{path}: cannot write it: no permission to write in {folder}")


def _refuse_a_folder(path: AnyPath) -> None:
    if Path(path).is_dir():
        raise UsageError(f"{path}: cannot write it: it is a folder; name a file")


def rename(source: Path, target: Path) -> None:
    """Windows refuses while another program has either open, which is seldom for long."""
    give_up = time.monotonic() + _SECONDS_FOR_A_READER
    while time.monotonic() < give_up:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.02)
    source.replace(target)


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
            draft.chmod(0o600)  # Windows removes no read-only file.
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
        if not target.is_symlink():
            _refuse_a_folder(path)
        with draft_beside(target) as (draft, file):
            with file:
                file.write(data)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            rename(draft, target)


def safe_name(text: str) -> str:
    """One harmless path component; different texts differ, even where case is ignored."""
    if _PLAIN_NAME.fullmatch(text) and not _WINDOWS_DEVICE.fullmatch(text):
        return text
    readable = re.sub(r"[^A-Za-z0-9_-]+", "_", text)[:80].strip("-")
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]
    # No plain name holds a `+`, so none can imitate this one.
    return f"{readable or '_'}+{digest}"
