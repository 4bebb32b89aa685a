import numpy as np
import onnx
import onnxruntime


def is_valid_and_runs(model):
    """Raises where the checker or onnxruntime refuses the model."""
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    shape = [dim.dim_value or 3 for dim in model.graph.input[0].type.tensor_type.shape.dim]
    image = np.random.RandomState(0).standard_normal(shape).astype(np.float32)
    return all(output.size for output in session.run(None, {"input": image}))
