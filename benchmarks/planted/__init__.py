"""Faulty passes outside the catalogue, each with a sound twin, in two halves drawn at random.

Work on the generators may look at `open_half`. `held_out_half` is a measure only for as long as
nobody who changes the generators, the hunt or the oracle has read it.
"""

from importlib import import_module

from benchmarks.planted.rewriting import PlantedPass

HALVES = ("open_half", "held_out_half")
_TOPICS = ("algebra", "tensors", "layers")


def passes_of(half: str) -> list[PlantedPass]:
    modules = [import_module(f"{__name__}.{half}.{topic}") for topic in _TOPICS]
    return [it for module in modules for it in vars(module).values() if isinstance(it, PlantedPass)]
