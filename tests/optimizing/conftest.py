from dataclasses import dataclass

import onnx
import pytest

from onnx_conformance import cli, files, registry
from onnx_conformance.protos.walk import operators
from tests.optimizing import faulty


@pytest.fixture
def use_transforms(monkeypatch):
    """Make the presets consist of these transforms, real or from `faulty`, in this order."""
    real_module = registry.transform_module

    def use(*names):
        monkeypatch.setattr(registry, "transform_names", lambda: list(names))
        monkeypatch.setattr(
            registry,
            "transform_module",
            lambda name: faulty if hasattr(faulty, name) else real_module(name),
        )

    return use


@dataclass
class Run:
    code: int
    out: str
    err: str
    model: onnx.ModelProto | None

    @property
    def operators(self):
        return operators(self.model)


@pytest.fixture
def command(tmp_path, capsys):
    """Run `optimize` on a model or a path."""

    def run(source, *options, output=tmp_path / "new" / "out.onnx"):
        if isinstance(source, onnx.ModelProto):
            [source] = files.save_model(source, tmp_path / "in.onnx")
        code = cli.main(["optimize", str(source), str(output), *options])
        model = files.load_model(output) if code != cli.USAGE_EXIT else None
        return Run(code, *capsys.readouterr(), model)

    return run
