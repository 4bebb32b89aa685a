"""The options of the commands. A group's docstring is its heading in docs/options.md."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, dataclass_transform

from onnx_conformance.options import texts
from onnx_conformance.options.option import Group, option, path

POLICIES = {
    "dropped-inputs": "an input may go if no output depends on it",
    "renamed": "inputs and outputs are matched by position",
    "retyped": "float inputs and outputs may change width",
    "runtime-only": "a result need only run in onnxruntime, not pass the checker",
    "float64-as-float32": "a runtime may compute float64 in float32",
    "int64-as-int32": "a runtime may hold any integer in 32 bits",
}

COMMANDS_OF: dict[type[Group], tuple[str, ...]] = {}

_Group = TypeVar("_Group", bound=Group)
_repeatable = partial(option, default=(), collect=tuple)
_switch = partial(option, default=False)
_setting = partial(option, in_project=True)


@dataclass_transform(frozen_default=True, kw_only_default=True)
def group(*commands: str) -> Callable[[type[_Group]], type[_Group]]:
    """Declares the options that these commands take."""

    def declare(cls: type[_Group]) -> type[_Group]:
        COMMANDS_OF[cls] = commands
        # Each generated method adds to the start of every command.
        return dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)

    return declare


@group("test", "hunt")
class OptimizerOptions(Group):
    """The optimizer under test"""

    optimizer: str | None = _setting(
        "--optimizer=SPEC",
        "reference (the default), a known optimizer such as onnxslim, module:function,"
        " file.py:function or 'cmd:prog {input} {output}'",
        in_show=True,
    )
    optimizer_python: Path | None = _setting(
        "--optimizer-python=PATH",
        "the optimizer's interpreter or environment",
        type=path,
        in_show=True,
    )
    optimizer_timeout: float | None = _setting(
        "--optimizer-timeout=SECONDS", "the time limit for one call", type=float, in_show=True
    )


@group("test", "hunt", "compare")
class RuntimeOptions(Group):
    """The runtime under test"""

    runtime: Any = _setting(
        "--runtime=SPEC",
        "judge what this runtime computes: openvino, tract, opencv, tvm, onnxruntime:PROVIDER,"
        " backend:MODULE or module:function",
    )
    runtime_python: Path | None = _setting(
        "--runtime-python=PATH", "the runtime's interpreter or environment", type=path
    )
    runtime_timeout: float | None = _setting(
        "--runtime-timeout=SECONDS", "the time limit for one load or run", type=float
    )


@group("test", "hunt")
class SourceOptions(Group):
    """Where the models come from"""

    transforms: Sequence[str] = _repeatable(
        "--transform=GLOB", "use only these transforms or seed families"
    )
    models: Path | None = option(
        "--models=DIR", "also use the .onnx and .onnxtxt files in DIR", type=path, in_show=True
    )


@group("test", "hunt", "show")
class TargetOptions(Group):
    """Opsets and operators"""

    opset: int | None = _setting("--opset=N", "convert the cases to this opset", type=int)
    without_ops: frozenset[str] = _setting(
        "--without-ops=A,B",
        "leave out models with any such operator",
        frozenset(),
        collect=texts.name_set,
    )
    ops: frozenset[str] = _setting(
        "--op=A,B",
        "select the models with all these operators",
        frozenset(),
        collect=texts.name_set,
    )


@group("test", "hunt")
class ResultOptions(Group):
    """Baselines and results"""

    baseline: Path | None = option(
        "--baseline=FILE", "fail only on what is worse than this file records", type=path
    )
    update_baseline: bool = _switch("--update-baseline", "record this run in the baseline")
    results: Path | None = option("--results=FILE", "write the results as JSON", type=path)
    artifacts: Path | None = option("--artifacts=DIR", "write reproducers here", type=path)


@group("test")
class SuiteOptions(Group):
    """The suite"""

    case: Sequence[str] = _repeatable("--case=GLOB", "select these cases")
    require: Sequence[str] = _repeatable(
        "--require=GLOB", "fail where these transforms are missed", in_project=True
    )
    against: str | None = option(
        "--against=SPEC|DIR", "fail only on what is worse than under this optimizer or checkout"
    )
    against_python: Path | None = option(
        "--against-python=PATH", "that one's interpreter or environment", type=path
    )
    golden_dir: Path | None = option(
        "--golden-dir=DIR", "compare the results with the goldens in DIR", type=path
    )
    update_golden: bool = _switch("--update-golden", "store sound results as the goldens")
    in_process: bool = _switch(
        "--in-process", "use no worker, so that debuggers, prints and coverage work", in_show=True
    )
    reach: bool = _switch("--reach", "say which of the optimizer's passes fired")
    cache_dir: Path | None = option(
        "--cache-dir=DIR", "keep verdicts here, and not in pytest's cache", type=path
    )
    no_cache: bool = _switch("--no-cache", "judge every result anew")


@group("hunt")
class HuntOptions(Group):
    """The hunt"""

    seconds: float | None = option(
        "--seconds=N", "how long to search; 60 unless --graphs is given", type=float
    )
    graphs: int | None = option("--graphs=N", "stop after so many graphs", type=int)
    seed: int = option("--seed=N", "another seed gives other graphs", 0, type=int)
    first: int = option("--first=N", "the number of the first graph of each source", 0, type=int)
    passes: Sequence[str] = _repeatable("--pass=GLOB", "search only where these passes fire")
    replay: str | None = option("--replay=RECIPE", "try only the graph that a finding names")
    numprocesses: str | None = option("-n --numprocesses=WORKERS", "a number of workers, or auto")
    tx: Sequence[str] = _repeatable("--tx=SPEC", "add a worker, named as for pytest-xdist")


@group("optimize")
class StepOptions(Group):
    """The steps of optimize"""

    passes: Sequence[str] | None = option(
        "--passes=A,B", "run these transforms first; `list` names them", collect=texts.names
    )
    preset: str | None = option("--preset=NAME", "run simplify or npu next")
    dynamic: Mapping[str, Sequence[int]] = option(
        "--dynamic=NAME=0,2,3", "make these axes of an input dynamic", {}, collect=texts.axes
    )
    optimizers: Sequence[str] = _repeatable(
        "--optimizer=SPEC", "run this optimizer last; of several, the smallest sound result is kept"
    )
    optimizer_python: Path | None = option(
        "--optimizer-python=PATH", "those optimizers' interpreter or environment", type=path
    )
    optimizer_timeout: float | None = option(
        "--optimizer-timeout=SECONDS", "the time limit for one step", type=float
    )
    allow_growth: bool = _switch("--allow-growth", "keep a result even if it is much larger")
    verify: bool = option("--no-verify", "write the result unchecked", True)
    explain: Callable[[str], None] | None = option(
        "--explain", "print each rewrite of the reference, and why it refused others"
    )


@group("test", "hunt", "compare", "optimize", "show")
class RuleOptions(Group):
    """What counts as the same"""

    rtol: float | None = _setting("--rtol=X", "also allow this relative difference", type=float)
    atol: float | None = _setting("--atol=X", "also allow this absolute difference", type=float)
    custom_op_libraries: Sequence[str] = _repeatable(
        "--custom-op-library=FILE", "load onnxruntime kernels of yours", type=path, in_project=True
    )
    strict_initializers: bool | None = _setting(
        "--strict-initializers",
        "an initializer that is listed as an input must stay one; by default it must, unless the"
        " model lists all of its initializers",
    )
    allow: Collection[str] = _repeatable(
        "--allow=POLICY", f"allow a change that is meant: {', '.join(POLICIES)}", in_project=True
    )
    lossy: bool = _setting("--lossy", "allow the rounding of the result's number formats", False)
    op_definitions: str | None = _setting(
        "--op-definitions=FILE", "a model whose functions define custom operators", type=path
    )


@group("compare", "optimize")
class CheckOptions(Group):
    """Checking one model"""

    input_shapes: Mapping[str, Sequence[int]] = option(
        "--input-shape=NAME=1,3,600,400", "run this input at this shape", {}, collect=texts.shapes
    )
    input_ranges: Mapping[str, tuple[float, float]] = _setting(
        "--input-range=NAME=LO..HI",
        "the values that this input takes in use; nothing outside is tried",
        {},
        collect=texts.ranges,
    )
    sizes: Mapping[str, tuple[int, int]] = _setting(
        "--size=SYMBOL=LO..HI",
        "the same for a symbolic size, of which both ends are run; x:0 names an anonymous one",
        {},
        collect=partial(texts.ranges, number=int),
    )
    inputs: Any = option("--inputs=PATH", "run on this .npz file, or on test_data_set_N folders")
    seed: int = option("--seed=N", "the seed of the generated inputs", 0, type=int)
    time_limit: float | None = _setting(
        "--time-limit=SECONDS", "a check that takes longer is undecided", type=float
    )
    # An output of all zeros scores 0 dB, and ordinary dynamic 8-bit forms of MiniLM and the PP-OCR
    # classifier score 9 to 10 on generated inputs.
    min_snr: float | None = _setting(
        "--min-snr=DB", "the least signal-to-noise ratio of a lossy output", 3.0, type=float
    )


@group("compare", "optimize")
class CheckFlags(Group):
    """Saved inputs and adapters"""

    save_inputs: Path | None = option(
        "--save-inputs=FILE.npz", "write the input that shows a fault, for --inputs", type=path
    )
    adapt_input: Sequence[str] = _repeatable(
        "--adapt-input=NAME=GRAPH",
        "a graph, as ONNX text or a file, that turns the original's input into the result's",
    )
    adapt_output: Sequence[str] = _repeatable("--adapt-output=NAME=GRAPH", "the same for an output")
    preprocess: Sequence[str] = _repeatable(
        "--preprocess=NAME=GRAPH", "a graph that turns the result's input into the original's"
    )


@group("compare")
class SpeedOptions(Group):
    """Timing"""

    speed: bool | None = _setting("--speed", "also time both models, and give their sizes")
