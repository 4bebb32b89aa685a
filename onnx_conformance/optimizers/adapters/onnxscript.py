from __future__ import annotations

import sys
from contextlib import ExitStack
from typing import Any
from unittest import mock

import onnx
import onnxscript.optimizer
import onnxscript.rewriter.pattern

FOR_ORT = False


def optimized(model: onnx.ModelProto) -> object:
    if not FOR_ORT:
        return onnxscript.optimizer.optimize(model)
    from onnxscript.rewriter.ort_fusions import optimize_for_ort

    result, _ = optimize_for_ort(onnxscript.ir.serde.deserialize_model(model))
    return onnxscript.ir.serde.serialize_model(result)


def optimize(model: onnx.ModelProto) -> object:
    return optimized(model)


# Passes alone
# It takes no list of passes, so each rule and pass is intercepted as it is about to run.
NAMES: dict[Any, str] = {}
# Passes that hold others, and those without which a right rewrite would leave an invalid model.
ALWAYS = ("Sequential", "PassManager", "RewritePass", "Fix", "RemoveUnused", "ShapeInference")


def intercepted(model: onnx.ModelProto, on_pass: Any, **on_rules: Any) -> object:
    run_pass = onnxscript.ir.passes.PassBase.__call__

    def call(self: Any, given: Any) -> Any:
        if any(word in type(self).__name__ for word in ALWAYS):
            return run_pass(self, given)
        untouched = onnxscript.ir.passes.PassResult(getattr(given, "model", given), False)
        return on_pass(type(self).__name__, lambda: run_pass(self, given)) or untouched

    rules = onnxscript.rewriter.pattern
    with ExitStack() as patches:
        patches.enter_context(mock.patch.object(onnxscript.ir.passes.PassBase, "__call__", call))
        for method, replacement in on_rules.items():
            owner = rules.RewriteRule if method == "try_rewrite" else rules.RewriteRuleSet
            patches.enter_context(mock.patch.object(owner, method, replacement))
        return optimized(model)


def name_of(rule: Any) -> str:
    """Its module, and its own name or that of its variable. Commuted forms share the name."""
    function = rule._replacement_pattern._function
    variables = (
        name
        for name, it in vars(sys.modules[function.__module__]).items()
        if isinstance(it, type(rule)) and it._replacement_pattern is rule._replacement_pattern
    )
    module = function.__module__.rpartition(".")[2]
    return f"{module.lstrip('_')}.{(rule.name or next(variables, function.__name__)).lstrip('_')}"


def pass_names() -> list[str]:
    if not NAMES:

        def list_rules(rule_set: Any, *_: Any, **__: Any) -> int:
            NAMES.update((rule, name_of(rule)) for rule in rule_set.rules)
            return 1  # Some sets run only after another has fired.

        text = '<ir_version: 8, opset_import: ["": 18]> g (bool x) => (bool y) { y = Not(x) }'
        trivial = onnx.parser.parse_model(text)
        intercepted(trivial, lambda name, _: NAMES.update({name: name}), apply_to_model=list_rules)
    return list(dict.fromkeys(NAMES.values()))


def run_passes(model: onnx.ModelProto, passes: list[str], fired: Any = None) -> object:
    pass_names()
    fired = [] if fired is None else fired
    try_rewrite = onnxscript.rewriter.pattern.RewriteRule.try_rewrite

    def on_pass(name: str, run: Any) -> Any:
        result = run() if name in passes else None
        fired.extend([name] if result and result.modified else [])
        return result

    def on_rule(rule: Any, *arguments: Any, **keywords: Any) -> Any:
        result = try_rewrite(rule, *arguments, **keywords) if NAMES.get(rule) in passes else None
        fired.extend([] if result is None else [NAMES[rule]])
        return result

    return intercepted(model, on_pass, try_rewrite=on_rule)


def watch(model: onnx.ModelProto) -> tuple[list[str], list[str]]:
    fired: list[str] = []
    run_passes(model, pass_names(), fired)
    return fired, []
