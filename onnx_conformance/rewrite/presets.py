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

    transforms = [load_transform(name) for name in registry.transform_names()]
    simplifying = [it for it in transforms if "simplify" in it.presets]
    stages = [simplifying]
    if preset == "npu":
        lowerings = [it for it in transforms if "npu" in it.presets]
        stages.append([it for it in simplifying if not it.undoes_lowering] + lowerings)
    return [[it.name for it in stage] for stage in stages]


def presets_of(name: str) -> list[str]:
    """Every preset in which the transform runs. `npu` begins with all of `simplify`."""
    declared = load_transform(name).presets
    return list(PRESETS if "simplify" in declared else declared)
