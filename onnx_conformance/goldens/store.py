"""A folder of goldens, one file a key."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from onnx import ModelProto

from onnx_conformance.errors import UsageError
from onnx_conformance.files import read_text, safe_name, write_atomically
from onnx_conformance.files.golden_text.document import (
    FORMAT,
    NewerGolden,
    format_of,
    key_of,
    render,
)
from onnx_conformance.goldens.matching import difference

SUFFIX = ".onnxtxt"


class GoldenStore:
    """Keys are paths without a suffix, such as "fuse_gemm/fuse_gemm_gemm/test_case_01".

    There is no index, and each file is replaced in one step, so processes can share a folder.
    """

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)

    def path(self, key: str) -> Path:
        *folders, name = map(safe_name, key.split("/"))
        return self.folder.joinpath(*folders, name + SUFFIX)

    def check(self, key: str, model: ModelProto) -> str | None:
        """None where the model matches its golden, else a message that says what is wrong."""
        path = self.path(key)
        if not path.exists():
            return f"{path}: no such golden; --update-golden stores it"
        try:
            diff = _difference(path, model)
        except NewerGolden as error:
            return str(error)
        except UsageError as error:
            return f"{error}; --update-golden stores it again"
        if diff is None:
            return None
        return f"{path}: the model differs from its golden; --update-golden accepts it\n{diff}"

    def update(self, key: str, model: ModelProto) -> Literal["added", "changed", "unchanged"]:
        """Store the model unless it matches. A golden of a newer format is a `UsageError`."""
        path = self.path(key)
        existed = path.exists()
        if existed and _still_matches(path, model):
            return "unchanged"
        write_atomically(path, render(model, self._key(path)).encode())
        return "changed" if existed else "added"

    def remove_orphans(self, keys_to_keep: Iterable[str]) -> list[str]:
        """Remove our goldens under any other key, and return those keys. Call it in one process."""
        # By identity, since a file system may ignore case or spell a name its own way.
        kept = {_identity(path) for path in map(self.path, keys_to_keep) if path.exists()}
        found = sorted(self.folder.rglob(f"*{SUFFIX}"))
        orphans = [path for path in found if self._owns(path) and _identity(path) not in kept]
        for path in orphans:
            self._remove(path)
        return [self._key(path) for path in orphans]

    def _key(self, path: Path) -> str:
        return path.relative_to(self.folder).with_suffix("").as_posix()

    def _owns(self, path: Path) -> bool:
        if path.is_symlink() or not path.is_file():
            return False
        try:
            text = read_text(path)
        except UsageError:
            return False
        version = format_of(text)
        in_a_nested_store = self._key(path).endswith(f"/{key_of(text)}")
        return version is not None and version <= FORMAT and not in_a_nested_store

    def _remove(self, path: Path) -> None:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise UsageError(f"{path}: cannot be removed: {error.strerror}") from error
        with suppress(OSError):  # ends at the first folder that holds something else
            for folder in path.relative_to(self.folder).parents[:-1]:
                (self.folder / folder).rmdir()


@contextmanager
def errors_about(path: Path) -> Iterator[None]:
    """Put the file's name into the errors that its text causes."""
    try:
        yield
    except UsageError as error:
        raise type(error)(f"{path}: {error}") from error


def _difference(path: Path, model: ModelProto) -> str | None:
    text = read_text(path)
    with errors_about(path):
        return difference(text, model)


def _still_matches(path: Path, model: ModelProto) -> bool:
    try:
        return _difference(path, model) is None
    except NewerGolden:
        raise
    except UsageError:
        return False


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
