"""What `-k`, test ids, `--transform` and `--case` select, told before a test is made for it."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from itertools import product
from pathlib import Path

import pytest

from onnx_conformance import registry
from onnx_conformance.registry import DRAW_PREFIX

Keywords = Callable[[str], bool]
"""Whether a word of `-k` matches a test's name or those around it."""
_NARROWING_OPTIONS = ("markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise")
_MOST_OPEN_WORDS = 8
_OPERATORS = {"and", "or", "not", "(", ")"}


class Formula:
    """An expression of `-k` or `-m`. One that is empty holds always; pytest reports a bad one."""

    def __init__(self, text: str) -> None:
        tokens = re.findall(r"[()]|[^\s()]+", text)
        self.words = set(tokens) - _OPERATORS
        # Only the operators and calls of `is_true` are evaluated; a word is a string in it.
        source = " ".join(it if it in _OPERATORS else f"is_true({it!r})" for it in tokens)
        self._code = None
        if ") (" not in source:  # A marker with arguments is left to pytest.
            with suppress(SyntaxError):
                self._code = compile(source, "<expression>", "eval")

    def holds(self, is_true: Callable[[str], bool]) -> bool:
        return self._code is None or bool(eval(self._code, {"is_true": is_true}))

    def may_hold(self, is_true: Callable[[str], bool | None]) -> bool:
        """Whether it holds for some values of the words that `is_true` leaves open."""
        known = {word: is_true(word) for word in self.words}
        choices = [(True, False) if value is None else (value,) for value in known.values()]
        return sum(value is None for value in known.values()) > _MOST_OPEN_WORDS or any(
            self.holds(dict(zip(known, values, strict=True)).__getitem__)
            for values in product(*choices)
        )


class Selection:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._keyword = Formula(config.option.keyword)
        self.markers = Formula(config.option.markexpr)
        self.transform_globs: Sequence[str] = config.option.transforms
        self.case_globs: Sequence[str] = config.option.case
        ids = [re.search(r"::[^\[]*\[(.*)\]$", argument) for argument in config.args]
        self._ids = {it[1] for it in ids if it}
        self._has_only_ids = bool(ids) and all(ids)

    def has_transform(self, transform: str) -> bool:
        return _matches(transform, self.transform_globs)

    def has_case(self, transform: str, case: str) -> bool:
        return self.has_transform(transform) and _matches(case, self.case_globs)

    def names(self, case: str) -> bool:
        """Whether the case may have been asked for by its own name."""
        words = (*self._ids, *self._keyword.words)
        return bool(self.case_globs) or any(case in it for it in words)

    def may_have_draws(self, transform: str, prefix: str = "") -> bool:
        """Their names are hashes, so `--case=*alpha*` need not make any."""
        start = prefix + DRAW_PREFIX
        is_named = any(it.lstrip("*").startswith((start, DRAW_PREFIX)) for it in self.case_globs)
        return self.has_transform(transform) and (is_named or self.has_case(transform, start))

    def has_test(self, keywords: Keywords, test: str, test_id: str) -> bool:
        if not test_id.isprintable() or not test_id.isascii():  # pytest will escape it.
            return True
        if self._has_only_ids and test_id not in self._ids:
            return False
        name = f"{test}[{test_id}]".lower()
        return self._keyword.holds(lambda word: word.lower() in name or keywords(word))

    def may_have_tests(self, keywords: Keywords, test: str, transform: str) -> bool:
        """Without importing the transform's cases."""
        if self._has_only_ids and not any(it.partition("-")[0] == transform for it in self._ids):
            return False
        start = f"{test}[{transform}-"

        def matches(word: str) -> bool | None:
            if word.lower() in start[:-1] or keywords(word):
                return True
            return False if any(it not in start for it in stems_in(word.lower())) else None

        return self.has_transform(transform) and self._keyword.may_hold(matches)

    def has_item(self, item: pytest.Item) -> bool:
        return self._keyword.holds(keywords_of(item))

    def has_user_model(self, transform: str, name: str) -> bool:
        """Whether it would have been run, were it there."""
        file = registry.folder("test_transforms") / "test_own_files.py"
        is_wanted = self.has_test(file.name.__contains__, "test_rewrite", f"{transform}-{name}")
        return is_wanted and self.has_case(transform, name) and self._collects_all_of(file)

    @property
    def is_everything(self) -> bool:
        is_narrowed = self._keyword.words or self.transform_globs or self.case_globs
        return not is_narrowed and self._collects_all_of(registry.folder("test_transforms"))

    def _collects_all_of(self, path: Path) -> bool:
        config = self._config
        if any(getattr(config.option, name, None) for name in _NARROWING_OPTIONS):
            return False
        given = [(config.invocation_params.dir / argument).resolve() for argument in config.args]
        is_named = config.option.pyargs and registry.SUITE_PACKAGE in config.args
        return is_named or any(path.resolve().is_relative_to(it) for it in given)


def keywords_of(node: pytest.Item) -> Keywords:
    """As pytest's docs define them: the names of the test and its parents, and their markers."""
    names = {it.name for it in node.listchain()[2:]}  # Not the session, nor the root folder.
    names.update([it.name for it in node.iter_markers()], node.listextrakeywords())
    names.update(getattr(getattr(node, "function", None), "__dict__", ()))
    text = "\n".join(names).lower()
    return lambda word: word.lower() in text


@cache
def stems_in(text: str) -> set[str]:
    """A stem, such as `fuse_gemm`, starts a transform's name. No case's name may hold one."""
    stems = {"_".join(name.split("_")[:2]) for name in registry.transform_names()}
    return {stem for stem in stems if stem in text}


def _matches(name: str, globs: Sequence[str]) -> bool:
    return not globs or any(name == glob or fnmatchcase(name, glob) for glob in globs)
