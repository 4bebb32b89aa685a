"""Keeps the mutants that differ in the cache, a folder for each node test."""

import os
import random
from collections.abc import Iterator
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from threading import Timer
from typing import Any

import onnx
import onnxruntime
from onnx import ModelProto

from benchmarks.node_corpus import runnable_models
from benchmarks.node_mutants.mutants import differ, mutants
from benchmarks.real_models import CACHE
from onnx_conformance.oracle.execution.arrays import all_finite
from onnx_conformance.oracle.execution.runtime import RuntimeSession

_MOST_TRIED = 150
_MOST_SECONDS = 20


def stored_mutants(most: int) -> Path:
    """Made once, by one process after another: a mutant may kill or hang onnxruntime."""
    root = CACHE / f"node_mutants-{onnx.__version__}-{most}"
    while not (root / ".complete").exists():
        process = get_context("spawn").Process(target=_store, args=(root, most))
        process.start()
        process.join()
        if process.exitcode == 1:
            raise RuntimeError("the mutants could not be made")
    return root


def _store(root: Path, most: int) -> None:
    onnxruntime.set_default_logger_severity(4)
    for name, model, feed in runnable_models():
        if (folder := root / name).exists():
            continue
        folder.mkdir(parents=True)
        onnx.save(model, folder / "original.onnx")
        (timer := Timer(_MOST_SECONDS, os._exit, [2])).start()
        for n, mutant in enumerate(islice(_differing(model, feed), most)):
            onnx.save(mutant, folder / f"mutant{n}.onnx")
        timer.cancel()
    (root / ".complete").touch()


def _differing(model: ModelProto, feed: dict[str, Any]) -> Iterator[ModelProto]:
    expected = _outputs(model, feed)
    if expected is None or differ(expected, _outputs(model, feed)) or not all_finite(expected):
        return
    shuffled = list(mutants(model))
    random.Random(model.graph.name).shuffle(shuffled)
    for description, mutant in shuffled[:_MOST_TRIED]:
        if (actual := _outputs(mutant, feed)) is not None and differ(expected, actual):
            mutant.doc_string = description
            yield mutant


def _outputs(model: ModelProto, feed: dict[str, Any]) -> list[Any] | None:
    try:
        onnx.checker.check_model(model, full_check=True)
        return RuntimeSession(model).run(feed)
    except Exception:  # onnxruntime's errors share no narrower base class.
        return None
