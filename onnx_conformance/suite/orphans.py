"""Goldens whose case is gone."""

from onnx_conformance import registry
from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.cases.user_models import cases_in
from onnx_conformance.results.judgement import USER_MODELS
from onnx_conformance.suite.family import golden_key
from onnx_conformance.suite.flags import path_option
from onnx_conformance.suite.session import Session


def remove_orphans(session: Session) -> list[str]:
    """The goldens of the user's models stay, unless `--models` says which are left."""
    store = session.goldens
    assert store is not None
    pins = registry.test_cases_module().NAMES
    keys = [
        golden_key(name, case) for name in registry.transform_names() for case in cases_of(name)
    ]
    keys += [f"test_cases/{name}" for name in pins]
    models = path_option(session.config, "models")
    if models is not None:
        keys += [f"{USER_MODELS}/{case.name}" for case in cases_in(models)]
    else:
        stored = (store.folder / USER_MODELS).rglob("*.onnxtxt")
        keys += [path.relative_to(store.folder).with_suffix("").as_posix() for path in stored]
    return store.remove_orphans(keys)
