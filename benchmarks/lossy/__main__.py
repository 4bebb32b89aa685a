"""`python -m benchmarks.lossy`: false alarms on good conversions, and damaged ones caught."""

import argparse
import logging
from collections import Counter
from itertools import product

import onnx

from benchmarks.lossy import conversions, damages
from benchmarks.real_models import fetch
from onnx_conformance import compare

# The float16 converter may leave its nodes unsorted.
_ALLOW = ["runtime-only"]


def small_models(seeds: range, verbose: bool) -> None:
    good, tried, caught = Counter[str](), Counter[str](), Counter[str]()
    worst = -200.0
    for seed, name, kind in product(seeds, conversions.MODELS, conversions.CONVERSIONS):
        model = conversions.small_model(name, seed)
        converted = conversions.CONVERSIONS[kind](model, conversions.data_for(model, seed, 16))
        held_out = conversions.data_for(model, seed + 1000, 4) if "static" in kind else None
        verdict = compare(model, converted, lossy=True, inputs=held_out, allow=_ALLOW)
        good[verdict.verdict] += 1
        worst = max([worst, *(row["excess_db"] for row in verdict.evidence.get("layers", ()))])
        if verbose or not verdict:
            print(f"{name} {kind} {seed}: {verdict.message}")
        for damage, copy in damages.damaged(converted, seed):
            verdict = compare(model, copy, lossy=True, inputs=held_out, allow=_ALLOW)
            tried[damage] += 1
            caught[damage] += verdict.is_fault
            if verbose:
                print(f"    {damage}: {verdict.message}")
    print(f"good conversions: {dict(good)}; the worst layer is {worst} dB over its noise")
    for damage in damages.KINDS:
        print(f"{damage}: {caught[damage]} of {tried[damage]}")
    print(f"damaged and caught: {caught.total()} of {tried.total()}")


def published_models() -> None:
    verdict = compare(fetch("minilm"), fetch("minilm_quantized"), lossy=True)
    print(f"minilm, as published: {verdict.message}")
    for name in ("minilm", "ppocr_classifier", "ppocr_detector", "silero_vad"):
        model = onnx.load(fetch(name))
        for kind in ("float16", "dynamic", *(["four_bits"] if name == "minilm" else [])):
            try:
                converted = conversions.CONVERSIONS[kind](model, [])
            except Exception as error:
                print(f"{name} {kind}: the converter raised {type(error).__name__}")
                continue
            print(f"{name} {kind}: {compare(model, converted, lossy=True, allow=_ALLOW).message}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--published", action="store_true")
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    logging.disable()
    small_models(range(arguments.seed, arguments.seed + arguments.seeds), arguments.verbose)
    if arguments.published:
        published_models()
