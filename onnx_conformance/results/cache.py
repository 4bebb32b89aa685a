"""Verdicts and exports kept by content, so that no pair of models is judged twice.

A key covers both models, every setting, the files that settings name, the oracle's own source, and
the libraries and machine that it runs on. A value is JSON or a model, with a checksum.
"""

import base64
import gc
import hashlib
import json
import platform
import shutil
import sqlite3
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import diskcache
import numpy as np
from onnx import ModelProto, TensorProto, load_model_from_string, numpy_helper

import onnx_conformance
from onnx_conformance import oracle, registry
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.oracle.verdict import Verdict, WrongElements

MOST_BYTES = 256 * 2**20
_LARGEST_ENTRY = 2**20
_PACKAGES_BEHIND_AN_ANSWER = ("oracle", "options", "protos", "files", "results")
_LIBRARIES = ("onnx", "numpy", "ml_dtypes", "protobuf")
# A time limit, a hang or a lack of memory gives these, and says nothing lasting of the models.
_MAY_PASS = (None, "undecided", "invalid")
_DISK_ERRORS = (OSError, sqlite3.Error, diskcache.Timeout)

Answer = TypeVar("Answer")


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """CI restores this folder from elsewhere, so nothing in it is unpickled."""

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        return value if isinstance(value, bytes) else None


class VerdictCache:
    """Safe to share between threads and processes. What cannot be read or written is a miss."""

    def __init__(self, folder: Path | None = None, most_bytes: int = MOST_BYTES) -> None:
        """Without a folder it keeps nothing."""
        self.hits = self.misses = 0
        self._store = None if folder is None else _open(folder / "verdicts", most_bytes)

    def compare(
        self, before: ModelProto, after: ModelProto, keywords: Mapping[str, Any]
    ) -> Verdict:
        ask = partial(oracle.compare, before, after, **keywords)
        return self.kept("verdict", [before, after], keywords, ask)

    def why_unrunnable(self, model: ModelProto, rules: Rules) -> str | None:
        def ask() -> Verdict:
            reason = oracle.why_unrunnable(model, rules=rules)
            return Verdict("equal") if reason is None else Verdict("undecided", reason)

        loading = {name: getattr(rules, name) for name in ("custom_op_libraries", "op_definitions")}
        verdict = self.kept("verdict", [model], loading, ask)
        return None if verdict else verdict.detail

    def kept(
        self,
        question: str,
        models: Sequence[ModelProto],
        keywords: Mapping[str, Any],
        ask: Callable[[], Answer],
    ) -> Answer:
        """What `ask` gives or once gave: a verdict, or JSON."""
        if self._store is None or (key := _key(question, models, keywords)) is None:
            return ask()
        if (content := self._read(key)) is not None:
            answer: Answer = json.loads(content, object_hook=_untagged)
            self.hits += isinstance(answer, Verdict)
            return answer
        answer = ask()
        self.misses += isinstance(answer, Verdict)
        if answer not in _MAY_PASS:
            # json takes a Verdict for a plain string.
            value = (
                {"$verdict": [str(answer), vars(answer)]} if isinstance(answer, Verdict) else answer
            )
            with suppress(TypeError, ValueError):  # Such as a map among its inputs.
                self._write(key, json.dumps(value, default=_tagged).encode())
        return answer

    def exported(self, recipe: str, export: Callable[[], ModelProto]) -> ModelProto:
        """A model from torch, which takes longer to import than a family takes to judge."""
        key = hashlib.sha256(_environment() + _exporter() + recipe.encode()).digest()
        if (content := self._read(key)) is not None:
            return load_model_from_string(content)
        model = export()
        self._write(key, model.SerializeToString())
        return model

    def close(self) -> None:
        if self._store is not None:
            self._store.close()

    def _read(self, key: bytes) -> bytes | None:
        with suppress(*_DISK_ERRORS):
            value = None if self._store is None else self._store.get(key)
            if value and value[:16] == _checksum(key, value[16:]):
                return zlib.decompress(value[16:])
        return None

    def _write(self, key: bytes, content: bytes) -> None:
        if self._store is not None and len(body := zlib.compress(content, 1)) < _LARGEST_ENTRY:
            with suppress(*_DISK_ERRORS):
                self._store.set(key, _checksum(key, body) + body)


NO_CACHE = VerdictCache()


def _open(folder: Path, most_bytes: int) -> Any:
    """A damaged store is made anew."""
    settings = {"size_limit": most_bytes, "disk_min_file_size": 2 * _LARGEST_ENTRY}
    for _ in range(2):
        with suppress(*_DISK_ERRORS):
            return diskcache.Cache(folder, disk=_BytesOnly, sqlite_synchronous=0, **settings)
        gc.collect()  # Windows removes no file that the failed connection still holds.
        shutil.rmtree(folder, ignore_errors=True)
    return None


@cache
def _environment() -> bytes:
    """The source counts too, since a checkout changes without a new version number."""
    import onnxruntime  # Several distributions install it, each under a name of its own.

    root = Path(onnx_conformance.__file__).parent
    sources = sorted(
        it for name in _PACKAGES_BEHIND_AN_ANSWER for it in (root / name).rglob("*.py")
    )
    features = np._core._multiarray_umath.__cpu_features__  # type: ignore[attr-defined]
    facts = [onnx_conformance.__version__, onnxruntime.get_build_info(), onnxruntime.__version__]
    facts += [*map(version, _LIBRARIES), platform.system(), platform.machine(), features]
    return hashlib.sha256(b"".join([repr(facts).encode(), *map(Path.read_bytes, sources)])).digest()


def _key(question: str, models: Sequence[ModelProto], keywords: Mapping[str, Any]) -> bytes | None:
    """None for a model whose data lies in a file, which may change behind it.

    And for a runtime, which its maintainers rebuild under one version number.
    """
    if keywords.get("runtime"):
        return None
    digest = hashlib.sha256(_environment() + repr((question, sorted(keywords.items()))).encode())
    for model in models:
        if b"basepath" in (content := model.SerializeToString(deterministic=True)):
            return None
        digest.update(hashlib.sha256(content).digest())
    for path in filter(None, (*keywords["custom_op_libraries"], keywords["op_definitions"])):
        status = Path(path).stat()
        # On Windows, ctime is when the file was made.
        changed = max(status.st_ctime_ns, status.st_mtime_ns)
        digest.update(_file_digest(path, changed, status.st_size))
    return digest.digest()


@cache
def _file_digest(path: str, _changed: int, _size: int) -> bytes:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@cache
def _exporter() -> bytes:
    sources = sorted((registry.folder("generators") / "test_cases").glob("*.py"))
    return b"".join([version("torch").encode(), *map(Path.read_bytes, sources)])


def _checksum(key: bytes, body: bytes) -> bytes:
    return hashlib.sha256(key + body).digest()[:16]


def _tagged(value: object) -> object:
    if isinstance(value, np.ndarray):
        return {
            "$tensor": base64.b64encode(numpy_helper.from_array(value).SerializeToString()).decode()
        }
    if isinstance(value, WrongElements):
        return {"$elements": vars(value)}
    raise TypeError


def _untagged(fields: dict[str, Any]) -> object:
    if "$verdict" in fields:
        word, attributes = fields["$verdict"]
        return Verdict(word, **attributes)
    if "$tensor" in fields:
        return numpy_helper.to_array(TensorProto.FromString(base64.b64decode(fields["$tensor"])))
    return WrongElements(**fields["$elements"]) if "$elements" in fields else fields
