"""The graphs that made the optimizer do something new, by the rewrite that they met."""

from collections import Counter
from dataclasses import dataclass, field

from onnx_conformance.hunting.plan import Parent, SeenRewrite

_MOST_REWRITES = 2000
_MOST_GRAPHS_OF_A_REWRITE = 16
_MOST_FEATURES_OF_A_REWRITE = 500
_MOST_STEPS = 24
_MOST_RUNNING_TASKS = 2
_HEAD_START = 16


@dataclass
class Kept:
    parent: Parent
    tasks: int = 0


@dataclass
class Rewrite:
    bulk: int
    """It gets that many times less effort than a small rewrite."""
    graphs: list[Kept] = field(default_factory=list)
    features: set[int] = field(default_factory=set)
    effort: int = 0
    """The neighbours tried, and more for each that only showed a fault again."""
    passes: frozenset[str] = frozenset()
    running: int = 0
    """Its tasks from which nothing has been learnt yet."""

    def least_tried(self) -> Kept:
        return min(self.graphs, key=lambda it: it.tasks)


class Corpus:
    def __init__(self) -> None:
        self.rewrites: dict[tuple[str, ...], Rewrite] = {}
        self._rewrites_of_passes: Counter[frozenset[str]] = Counter()

    def offer(self, recipe: str, seen: SeenRewrite) -> None:
        """Keep the graph if its rewrite is new, or has met something new."""
        if recipe.count(".") >= _MOST_STEPS:
            return
        if seen.operators not in self.rewrites:
            self.rewrites[seen.operators] = Rewrite(self._bulk_of(seen.operators))
        rewrite = self.rewrites[seen.operators]
        is_full = len(rewrite.features) >= _MOST_FEATURES_OF_A_REWRITE
        if is_full or seen.features <= rewrite.features:
            return
        rewrite.features |= seen.features
        if len(rewrite.graphs) == _MOST_GRAPHS_OF_A_REWRITE:
            rewrite.graphs.remove(max(rewrite.graphs, key=lambda it: it.tasks))
        rewrite.graphs.append(Kept(Parent(recipe, seen.operators, seen.nodes)))
        if len(self.rewrites) > _MOST_REWRITES:
            del self.rewrites[max(self.rewrites, key=len)]

    def credit(self, rewrite: Rewrite, passes: frozenset[str]) -> None:
        rewrite.passes = passes
        self._rewrites_of_passes[passes] += bool(passes)

    def most_promising(self, most_running: int = _MOST_RUNNING_TASKS) -> Rewrite | None:
        """It waits for the news from its last tasks, and so does not stay at one graph."""
        ready = (it for it in self.rewrites.values() if it.running < most_running)
        return min(ready, key=self.staleness, default=None)

    def staleness(self, rewrite: Rewrite) -> int:
        """The rewrites of one pass share its effort, since constant folding alone has hundreds."""
        rivals = max(self._rewrites_of_passes[rewrite.passes], 1)
        return (rewrite.effort + _HEAD_START) * rewrite.bulk * rivals

    def _bulk_of(self, operators: tuple[str, ...]) -> int:
        """A list of operators that shorter ones make up is mostly those rewrites side by side."""
        names, size = set(operators), len(operators)
        shorter = (it for it in self.rewrites if len(it) < size and names.issuperset(it))
        return size * (size - 1) if names == set().union(*shorter) else (size + 1) // 2
