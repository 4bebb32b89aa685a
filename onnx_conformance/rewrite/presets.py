"""Which transforms run, and which of them run together."""

from collections.abc import Sequence

from onnx_conformance import registry
from onnx_conformance.errors import UsageError
from onnx_conformance.rewrite.transform import Transform

PRESETS = ("simplify", "npu")


def load_transform(name: str) -> Transform:
    found: Transform = getattr(registry.transform_module(name), name)
    return found


def plan(passes: Sequence[str] | None = None, preset: str = "simplify") -> list[list[str]]:
    """The stages to run in turn. Within a stage, transforms run together until nothing changes."""
    if isinstance(passes, str):
        passes = passes.split(",")
    if passes is not None:
        # Only `simplify` transforms are known never to undo each other.
        if all("simplify" in load_transform(name).presets for name in list(passes)):
            return [list(dict.fromkeys(passes))]
        return [[name] for name in passes]
    if preset not in PRESETS:
        raise UsageError(f"there is no preset {preset!r}; choose {' or '.join(PRESETS)}")

    members = [name for name in registry.transform_names() if preset in presets_of(name)]
    simplifying = [name for name in members if "simplify" in presets_of(name)]
    return [simplifying] if members == simplifying else [simplifying, members]


def presets_of(name: str) -> list[str]:
    """Every preset in which the transform runs.

    `npu` takes in `simplify`, but for what undoes a lowering: the lowering would only redo that
    under new names, and a second run would then change the model again.
    """
    transform = load_transform(name)
    joins_npu = "simplify" in transform.presets and not transform.undoes_lowering
    return [it for it in PRESETS if it in transform.presets or (it == "npu" and joins_npu)]
