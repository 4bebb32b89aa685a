"""The ways in which a run could pass without having checked, each with its remedy."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from onnx_conformance import registry
from onnx_conformance.gate.baseline import UNNAMED, Baseline, Header
from onnx_conformance.optimizers import REFERENCE
from onnx_conformance.results import Result


def forgotten_optimizer(header: Header) -> str | None:
    """For a run that names no optimizer, and so would judge the reference."""
    if header.optimizer in (None, header.runtime or REFERENCE):
        return None
    spec = "SPEC" if header.optimizer == UNNAMED else header.optimizer
    spec = spec.removesuffix(f" on {header.runtime}")
    return (
        f"it was recorded for {header.optimizer}, and without --optimizer"
        f" {header.runtime or 'the reference'} would be judged instead; add --optimizer={spec}"
    )


def other_runtime(header: Header, spec: str | None) -> str | None:
    if header.runtime == spec:
        return None
    recorded = "without --runtime" if header.runtime is None else f"with --runtime={header.runtime}"
    return f"it was recorded {recorded}; run the same way, or keep a baseline for each runtime"


def other_opset(header: Header, opset: int | None) -> str | None:
    """A converted case keeps its name, and is another model."""
    if header.opset == opset:
        return None
    recorded = "without --opset" if header.opset is None else f"with --opset={header.opset}"
    return f"it was recorded {recorded}; run the same way, or keep a baseline for each opset"


def nothing_decided(results: Collection[Result], left_out: int) -> str | None:
    if any(result.verdict != "undecided" for result in results) or not (results or left_out):
        return None
    if not results:
        return "nothing was checked: every selected case was left out; select more, or drop a limit"
    first = min(results, key=lambda it: it.key)
    return (
        f"nothing was checked: every case is undecided or declined, as {'/'.join(first.key)} is"
        f" ({first.detail}); select cases that the optimizer takes and onnxruntime runs"
    )


def nothing_required(results: Collection[Result], globs: Iterable[str]) -> list[str]:
    """A declined case only skips, so declining every case would otherwise meet `--require`."""
    verdicts = {
        glob: {it.verdict for it in results if fnmatchcase(it.transform, glob)} for glob in globs
    }
    return [
        f"--require={glob} checked nothing: its cases are all undecided or declined"
        for glob, found in verdicts.items()
        if found == {"undecided"}
    ]


def nothing_gated(results: Collection[Result], baseline: Baseline, seed: str | None) -> str | None:
    gated = [it for it in results if it.verdict != "undecided" and baseline.get(*it.key)]
    # The simplest draws come up under every seed, and so say nothing of the others.
    only_draws = all(registry.DRAW_PREFIX in it.case for it in gated)
    is_chance = seed is not None and only_draws and 2 * len(gated) < len(results)
    if gated and not is_chance:
        return None
    how_many = f"only {len(gated)}" if gated else "none"
    return (
        f"nothing was gated: {how_many} of the {len(results):,} selected cases could be held to the"
        " baseline; select as when it was recorded (-k, --hypothesis-seed), or record these"
        " cases with --update-baseline"
    )


def lost_models(lost: Iterable[str], present: Collection[str] | None) -> list[str]:
    """`lost` are recorded user models; `present` are those under `--models`, where it is given."""
    names = sorted(lost)
    if present is not None:
        return [f"{_fate(name, present)}, or accept that with --update-baseline" for name in names]
    unrun = "the baseline records user models, such as {!r}, and none was run; add --models=DIR"
    return [f"{unrun.format(name)}, or -k 'not user_models'" for name in names[:1]]


def _fate(name: str, present: Collection[str]) -> str:
    def stem(text: str) -> str:
        return str(PurePosixPath(text).with_suffix(""))

    if twins := sorted(it for it in present if stem(it) == name):
        return (
            f"the recorded model {name!r} is not gated: it was renamed because the files"
            f" {' and '.join(twins)} share a stem; rename the newer file"
        )
    return f"the recorded model {name!r} is gone from --models, or was renamed; restore it"
