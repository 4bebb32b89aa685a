"""A selection of models that a command has made: NAME.tar.xz, and its index NAME.txt.

A case's name ends in a hash of its model, so it never comes to mean another.
"""

import hashlib
import io
import tarfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from onnx import ModelProto, load_model_from_string

from onnx_conformance.cases import Case


@dataclass(frozen=True)
class Selection:
    index: Path

    def cases(self) -> list[Case]:
        """The archive is opened only when a model is needed."""
        return [Case(name, partial(self._load, name)) for name in self.index.read_text().split()]

    def store(self, labelled: Iterable[tuple[str, ModelProto]]) -> None:
        contents = {}
        for label, model in labelled:
            content = model.SerializeToString(deterministic=True)
            contents[f"{label}_{hashlib.sha256(content).hexdigest()[:8]}"] = content
        with tarfile.open(self._archive, "w:xz", preset=9) as archive:
            for name in sorted(contents):
                member = tarfile.TarInfo(f"{name}.onnx")
                member.size = len(contents[name])
                archive.addfile(member, io.BytesIO(contents[name]))
        self.index.write_text("".join(f"{name}\n" for name in sorted(contents)))

    @property
    def _archive(self) -> Path:
        return self.index.with_suffix(".tar.xz")

    @cached_property
    def _contents(self) -> dict[str, bytes]:
        with tarfile.open(self._archive) as archive:
            return {it.name: file.read() for it in archive if (file := archive.extractfile(it))}

    def _load(self, name: str) -> ModelProto:
        return load_model_from_string(self._contents[f"{name}.onnx"])
