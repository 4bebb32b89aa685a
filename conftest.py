pytest_plugins = ["onnx_conformance.plugin"]
