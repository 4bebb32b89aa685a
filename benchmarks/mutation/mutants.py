"""Mechanical faults in a transform's source: a guard removed, an attribute ignored, a swap."""

import ast
import copy
import inspect
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import CodeType, FunctionType
from typing import Any

from onnx_conformance import registry
from onnx_conformance.protos import schemas
from onnx_conformance.rewrite import Graph, Node, Transform

_PACKAGE = "onnx_conformance.transforms."
_EMITTING = ("emit", "emit_many", "emit_custom", "replace")
_ORDER_MATTERS = (ast.Sub, ast.Div, ast.FloorDiv, ast.MatMult, ast.Mod, ast.Pow)
_Change = tuple[str, Callable[[Any], None]]
"""A description, and the edit to make on a copy of the syntax node."""


@dataclass(frozen=True)
class Mutant:
    module: str
    function: str
    description: str
    source: str

    @property
    def name(self) -> str:
        return f"{self.module.rpartition('.')[2]}.{self.function}: {self.description}"

    @property
    def family(self) -> str:
        return self.module.removeprefix(_PACKAGE).partition(".")[0]

    @contextmanager
    def active(self) -> Iterator[None]:
        """Swap the function's code, so that every module that imported it is affected."""
        target: Any = import_module(self.module)
        vars(target)[_ignored.__name__] = _ignored
        for part in self.function.split("."):
            target = inspect.getattr_static(target, part)
        function = _plain_function(target)
        compiled = compile(self.source, f"<{self.name}>", "exec")
        name = self.function.rpartition(".")[2]
        codes = (it for it in compiled.co_consts if isinstance(it, CodeType) and it.co_name == name)
        original, function.__code__ = function.__code__, next(codes)
        try:
            yield
        finally:
            function.__code__ = original


@cache
def modules_of(transform: str) -> tuple[str, ...]:
    """The transform's module, and each helper module that it reaches."""
    found = [registry.transform_module(transform).__name__]
    for name in found:
        for value in vars(import_module(name)).values():
            home = getattr(value, "__module__", None) or ""
            if home.startswith(_PACKAGE) and home not in found:
                found.append(home)
    return tuple(found)


@cache
def mutants_of(module: str) -> list[Mutant]:
    mutants = []
    for name, function in _functions(ast.parse(inspect.getsource(import_module(module)))):
        seen: Counter[str] = Counter()
        for index, node in enumerate(ast.walk(function)):
            for description, edit in _changes(node):
                broken = copy.deepcopy(function)
                edit(list(ast.walk(broken))[index])
                seen[description] += 1
                ordinal = f" ({seen[description]})" if seen[description] > 1 else ""
                mutants.append(Mutant(module, name, description + ordinal, ast.unparse(broken)))
    return mutants


def _functions(tree: ast.Module) -> Iterator[tuple[str, ast.FunctionDef]]:
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            yield node.name, node
        elif isinstance(node, ast.ClassDef):
            methods = (it for it in node.body if isinstance(it, ast.FunctionDef))
            yield from ((f"{node.name}.{method.name}", method) for method in methods)


def _changes(node: ast.AST) -> Iterator[_Change]:
    if isinstance(node, ast.If) and _is_refusal(node.body[-1]):
        yield from _removed_guards(node.test)
    elif isinstance(node, ast.BinOp) and isinstance(node.op, _ORDER_MATTERS):
        yield f"operands swapped: {ast.unparse(node)}", _swap_sides
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        if node.func.attr == "argument":
            yield f"attribute ignored: {ast.unparse(node)}", _ignore_argument
        elif node.func.attr in _EMITTING:
            yield from _faulty_emissions(node)


def _is_refusal(statement: ast.stmt) -> bool:
    text = ast.unparse(statement)
    return text == "return NO_MATCH" or text.startswith(("return Refused(", "raise Refused("))


def _removed_guards(test: ast.expr) -> Iterator[_Change]:
    if not (isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or)):
        yield f"guard removed: {ast.unparse(test)}", lambda it: setattr(it, "test", _never())
        return
    for index, part in enumerate(test.values):

        def remove(guard: Any, index: int = index) -> None:
            guard.test.values[index] = _never()

        yield f"guard removed: {ast.unparse(part)}", remove


def _faulty_emissions(call: ast.Call) -> Iterator[_Change]:
    for index, keyword in enumerate(call.keywords):

        def drop(it: Any, index: int = index) -> None:
            del it.keywords[index]

        yield f"attribute dropped: {ast.unparse(keyword)}", drop
    for index, argument in enumerate(call.args):
        if isinstance(argument, ast.List) and len(argument.elts) > 1:

            def swap(it: Any, index: int = index) -> None:
                it.args[index].elts[:2] = it.args[index].elts[1::-1]

            yield f"operands swapped: {ast.unparse(argument)}", swap


def _never() -> ast.expr:
    return ast.Constant(False)


def _swap_sides(node: ast.BinOp) -> None:
    node.left, node.right = node.right, node.left


def _ignore_argument(call: Any) -> None:
    call.args.insert(0, call.func.value)
    call.func = ast.Name(_ignored.__name__)


def _ignored(graph: Graph, node: Node, name: str, default: Any = None) -> Any:
    """What `Graph.argument` gives where the node leaves the argument out."""
    defaults = schemas.attribute_defaults(node.op, graph.opset)
    return defaults.get(schemas.attribute_name(node.op, name), default)


def _plain_function(member: Any) -> FunctionType:
    if isinstance(member, Transform):
        member = member.on_node or member.on_graph
    member = getattr(member, "fget", None) or getattr(member, "func", member)
    function: FunctionType = inspect.unwrap(member)
    return function
