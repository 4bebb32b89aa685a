from __future__ import annotations

import os
from typing import Any

# With torch installed, it would compile an extension for it on import.
os.environ["TVM_FFI_DISABLE_TORCH_C_DLPACK"] = "1"

import numpy as np
import tvm
import tvm_ffi
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

VERSION = tvm.__version__
TARGET = tvm.target.Target("llvm")


def pass_names() -> list[str]:
    """Those that a build can do without."""
    return ["FoldConstant", "FuseOps", "RewriteDataflowReshape", "StaticPlanBlockMemory"]


def build(model: Any, passes: list[str], changed: list[str]) -> Any:
    @tvm.instrument.pass_instrument
    class Instrument:
        def should_run(self, module: Any, info: Any) -> bool:
            return info.name in passes or info.name not in pass_names()

        def run_before_pass(self, module: Any, info: Any) -> None:
            if info.name in passes:
                self.before = tvm_ffi.structural_hash(module)

        def run_after_pass(self, module: Any, info: Any) -> None:
            if info.name in passes and self.before != tvm_ffi.structural_hash(module):
                changed.append(str(info.name))

    # Its importer leaves operators such as batch_norm in a form that is meant for training.
    module = relax.transform.DecomposeOpsForInference()(from_onnx(model))
    with tvm.transform.PassContext(opt_level=3, instruments=[Instrument()]):
        # The pipeline that it takes unasked neither folds nor fuses.
        return tvm.compile(module, TARGET, relax_pipeline=relax.get_default_pipeline(TARGET))


def load(model: Any, passes: list[str] | None = None) -> Any:
    built = build(model, pass_names() if passes is None else passes, [])
    main = relax.VirtualMachine(built, tvm.cpu())["main"]
    names = [it.name for it in model.graph.input]

    def run(feed: dict[str, Any]) -> list[Any]:
        results = main(*(tvm.runtime.tensor(feed[it]) for it in names if it in feed))
        return list(map(array, results if len(model.graph.output) > 1 else [results]))

    return run


def array(value: Any) -> Any:
    """A shape, or one size of it, does not come back as a tensor."""
    if isinstance(value, tvm_ffi.Array):
        return list(map(array, value))
    return value.numpy() if hasattr(value, "numpy") else np.array(value)


def fired(model: Any) -> list[str]:
    changed: list[str] = []
    build(model, pass_names(), changed)
    return changed
