"""Verdicts and exports kept by content, so that no pair of models is judged twice.

A key covers both models, every setting, the files that settings name, the oracle's own source, and
the libraries and machine that it runs on. A value is JSON or a model, with a checksum.
"""

import base64
import hashlib
import json
import platform
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from onnx import ModelProto, TensorProto, load_model_from_string, numpy_helper

import onnx_conformance
from onnx_conformance import oracle, registry
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.oracle.verdict import Verdict, WrongElements

MOST_BYTES = 256 * 2**20
_LARGEST_ENTRY = 2**20
_WRITES_BETWEEN_TRIMS = 2000
_DAY = 86400
_ROOMS_BEHIND_A_VERDICT = ("oracle", "protos", "files")
_LIBRARIES = ("onnx", "numpy", "ml_dtypes", "protobuf")
# These depend on the machine's state at the time, and not on the models.
_PASSING_TROUBLE = ("memory", "hangs", "no answer", "time limit", "the process ")


class VerdictCache:
    """Safe to share between threads and processes. What cannot be read or written is a miss."""

    def __init__(self, folder: Path, most_bytes: int = MOST_BYTES) -> None:
        self.hits = self.misses = 0
        self._path = folder / "verdicts.sqlite"
        self._most_bytes = most_bytes
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def compare(
        self, before: ModelProto, after: ModelProto, keywords: Mapping[str, Any]
    ) -> Verdict:
        return self._verdict(
            [before, after], keywords, lambda: oracle.compare(before, after, **keywords)
        )

    def why_unrunnable(self, model: ModelProto, rules: Rules) -> str | None:
        def ask() -> Verdict:
            reason = oracle.why_unrunnable(model, rules=rules)
            return Verdict("equal") if reason is None else Verdict("undecided", reason)

        loading = {name: getattr(rules, name) for name in ("custom_op_libraries", "op_definitions")}
        verdict = self._verdict([model], loading, ask)
        return None if verdict else verdict.detail

    def exported(self, recipe: str, export: Callable[[], ModelProto]) -> ModelProto:
        """A model from torch, which takes longer to import than a family takes to judge."""
        key = hashlib.sha256(_environment() + _exporter() + recipe.encode()).digest()
        if (content := self._read(key)) is not None:
            with suppress(DecodeError):
                return load_model_from_string(content)
        model = export()
        self._write(key, model.SerializeToString())
        return model

    def close(self) -> None:
        if self._connection is not None:
            self._trim()
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _verdict(
        self, models: list[ModelProto], keywords: Mapping[str, Any], ask: Callable[[], Verdict]
    ) -> Verdict:
        if (key := _key(models, keywords)) is None:
            return ask()
        if (known := _decoded(self._read(key))) is not None:
            self.hits += 1
            return known
        self.misses += 1
        verdict = ask()
        if (content := _encoded(verdict)) is not None:
            self._write(key, content)
        if self.misses % _WRITES_BETWEEN_TRIMS == 0:
            self._trim()
        return verdict

    def _read(self, key: bytes) -> bytes | None:
        for value, used in self._execute("SELECT value, used FROM verdicts WHERE key = ?", key):
            if isinstance(value, bytes) and value[:16] == _checksum(key, value[16:]):
                if used != _today():
                    self._execute("UPDATE verdicts SET used = ? WHERE key = ?", _today(), key)
                with suppress(zlib.error):
                    return zlib.decompress(value[16:])
        return None

    def _write(self, key: bytes, content: bytes) -> None:
        if len(body := zlib.compress(content, 1)) < _LARGEST_ENTRY:
            value = _checksum(key, body) + body
            self._execute("REPLACE INTO verdicts VALUES (?, ?, ?)", key, value, _today())

    def _trim(self) -> None:
        """Drop what was used longest ago. Freed pages are used again, so the file stops growing."""
        self._execute(
            "DELETE FROM verdicts WHERE rowid IN (SELECT rowid FROM (SELECT rowid,"
            " SUM(LENGTH(value) + 100) OVER (ORDER BY used DESC, rowid DESC) AS total"
            " FROM verdicts) WHERE total > ?)",
            self._most_bytes,
        )

    def _execute(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            try:
                return self._connected().execute(statement, values).fetchall()
            except (sqlite3.Error, OSError) as error:
                if _is_damage(error):
                    self._start_afresh()
                return []

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            connection = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
                "CREATE TABLE IF NOT EXISTS verdicts (key BLOB PRIMARY KEY, value BLOB, used INT)"
            )
            self._connection = connection
        return self._connection

    def _start_afresh(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None
        for file in self._path.parent.glob(f"{self._path.name}*"):
            with suppress(OSError):
                file.unlink()


def _is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


@cache
def _environment() -> bytes:
    """The source counts too, since a checkout changes without a new version number."""
    import onnxruntime  # Several distributions install it, each under a name of its own.

    root = Path(onnx_conformance.__file__).parent
    sources = sorted(it for room in _ROOMS_BEHIND_A_VERDICT for it in (root / room).rglob("*.py"))
    features = np._core._multiarray_umath.__cpu_features__  # type: ignore[attr-defined]
    facts = [onnx_conformance.__version__, onnxruntime.get_build_info(), onnxruntime.__version__]
    facts += [*map(version, _LIBRARIES), platform.system(), platform.machine(), features]
    return hashlib.sha256(b"".join([repr(facts).encode(), *map(Path.read_bytes, sources)])).digest()


def _key(models: list[ModelProto], keywords: Mapping[str, Any]) -> bytes | None:
    """None for a model whose data lies in a file, which may change behind it."""
    digest = hashlib.sha256(_environment() + repr(sorted(keywords.items())).encode())
    for model in models:
        if b"basepath" in (content := model.SerializeToString(deterministic=True)):
            return None
        digest.update(hashlib.sha256(content).digest())
    for path in filter(None, (*keywords["custom_op_libraries"], keywords["op_definitions"])):
        status = Path(path).stat()
        digest.update(_file_digest(path, status.st_ctime_ns, status.st_size))
    return digest.digest()


@cache
def _file_digest(path: str, _changed: int, _size: int) -> bytes:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@cache
def _exporter() -> bytes:
    sources = sorted((registry.folder("generators") / "test_cases").glob("*.py"))
    return b"".join([version("torch").encode(), *map(Path.read_bytes, sources)])


def _today() -> int:
    return int(time.time() // _DAY)


def _checksum(key: bytes, body: bytes) -> bytes:
    return hashlib.sha256(key + body).digest()[:16]


def _encoded(verdict: Verdict) -> bytes | None:
    """None for a verdict that is not worth keeping, or not safe to."""
    if not verdict and any(sign in verdict.detail for sign in _PASSING_TROUBLE):
        return None
    try:
        return json.dumps([str(verdict), vars(verdict)], default=_tagged).encode()
    except (TypeError, ValueError):
        return None


def _decoded(content: bytes | None) -> Verdict | None:
    try:
        word, attributes = json.loads(content or b"", object_hook=_untagged)
        return Verdict(word, **attributes)
    except Exception:
        return None


def _tagged(value: object) -> object:
    if isinstance(value, np.ndarray):
        return {
            "$tensor": base64.b64encode(numpy_helper.from_array(value).SerializeToString()).decode()
        }
    if isinstance(value, WrongElements):
        return {"$elements": vars(value)}
    raise TypeError


def _untagged(fields: dict[str, Any]) -> object:
    if "$tensor" in fields:
        return numpy_helper.to_array(TensorProto.FromString(base64.b64decode(fields["$tensor"])))
    return WrongElements(**fields["$elements"]) if "$elements" in fields else fields
