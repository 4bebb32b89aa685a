"""How many planted faults the default suite catches, and how many more a hunt does."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from onnx import ModelProto

from benchmarks.planted import HALVES, passes_of
from benchmarks.planted.rewriting import PlantedPass
from onnx_conformance import registry
from onnx_conformance.cases import Case
from onnx_conformance.cases.catalogue import all_cases_of, seed_families
from onnx_conformance.cases.pins import Pins
from onnx_conformance.files import load_model
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.results.judgement import judge
from onnx_conformance.results.terminal import progress_line, table

ROOT = Path(__file__).parents[2]
Models = dict[str, ModelProto]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.planted", description=__doc__)
    add = parser.add_argument
    add("--half", choices=HALVES, action="append", help="repeatable; both by default")
    add("--hunt-seconds", type=float, default=0, metavar="N", help="for each pass that is missed")
    add("--passes", type=int, metavar="N", help="only the first so many of each half")
    add("--verbose", action="store_true", help="name each pass, and what caught it")
    arguments = parser.parse_args()

    models = dict(_default_models())
    rows, flagged_twins = [], 0
    for half in arguments.half or HALVES:
        passes = passes_of(half)[: arguments.passes]
        by_suite = by_hunt = flagged = 0
        for number, planted in enumerate(passes, start=1):
            with progress_line() as show:
                show(f"{half}: pass {number} of {len(passes)}")
                case = _first_catch(planted, models)
                found = {} if case else _hunt(planted, arguments.hunt_seconds)
                finding = _first_catch(planted, found)
                alarm = _first_alarm(planted, models | found)
            by_suite += bool(case)
            by_hunt += bool(finding)
            flagged += bool(alarm)
            if arguments.verbose:
                twin = f"; its twin is flagged on {alarm}" if alarm else ""
                print(f"{planted.name}: {case or finding or 'missed'}{twin}", flush=True)
        with_hunt = by_suite + by_hunt if arguments.hunt_seconds else "not run"
        rows.append((half, len(passes), by_suite, with_hunt, flagged))
        flagged_twins += flagged
    print(f"{len(models):,} models in the default suite")
    print(table([("half", "faulty passes", "suite", "with a hunt", "twins flagged"), *rows]))
    return 1 if flagged_twins else 0


def _default_models() -> Iterator[tuple[str, ModelProto]]:
    """Without the live draws, which vary, and those of torch modules, which need torch."""
    transforms = registry.transform_names()
    for group in (*transforms, *seed_families()):
        for case in (*all_cases_of(group), *(Pins(group) if group in transforms else ())):
            yield f"{group}/{case.name}", case.model()


def _first_catch(planted: PlantedPass, models: Models) -> str | None:
    """A fault counts only where the missing guard causes it."""
    for name, model in models.items():
        if _is_fault(planted.faulty, name, model) and not _is_fault(planted.sound, name, model):
            return name
    return None


def _first_alarm(planted: PlantedPass, models: Models) -> str | None:
    return next((it for it in models if _is_fault(planted.sound, it, models[it])), None)


def _is_fault(optimizer: Callable[[ModelProto], ModelProto], name: str, model: ModelProto) -> bool:
    """As the suite judges it. Most models do not match, and a pass gives those back at once."""
    with suppress(Exception):
        if optimizer(model) is model:
            return False
    transform, _, case = name.partition("/")
    return judge(open_optimizer(optimizer), transform, Case(case, model)).verdict.is_fault


def _hunt(planted: PlantedPass, seconds: float) -> Models:
    """The models of a hunt's findings. It is interrupted at the first."""
    if not seconds:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        flags = [f"--optimizer={planted.faulty_spec}", f"--seconds={seconds}"]
        _run_hunt([*flags, f"--results={results}", f"--artifacts={folder}"], results)
        stored = sorted(Path(folder).rglob("before.onnx"))
        return {f"hunt/{path.parent.name}": load_model(path) for path in stored}


def _run_hunt(flags: Sequence[str], results: Path) -> None:
    command = [sys.executable, "-m", "onnx_conformance", "hunt", *flags]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL) as hunt:
        while hunt.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                hunt.wait(timeout=0.5)
            if results.exists() and json.loads(results.read_bytes())["results"]:
                hunt.send_signal(signal.SIGINT)
                return
    if hunt.returncode:
        raise SystemExit(f"a hunt failed with exit code {hunt.returncode}")


if __name__ == "__main__":
    sys.exit(main())
