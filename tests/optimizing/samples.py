"""Models for `optimize`."""

import onnx

FUSE = "fuse_gemm_matmul_add"
ORIGINAL = ["MatMul", "Add", "Relu", "Softsign", "Identity"]
FUSED = ["Gemm", "Relu", "Softsign", "Identity"]


def layer(rows="2", last="Identity", functions=""):
    return onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["" : 17, "own" : 1]>
        g (float[{rows},2] x) => (float[{rows},2] y)
        <float[2,2] w = {{1, -2, 3, 0.5}}, float[2] b = {{0.25, -1}}> {{
            product = MatMul(x, w)
            sum = Add(product, b)
            positive = Relu(sum)
            soft = Softsign(positive)
            y = {last}(soft)
        }}
        {functions}""")


def described_layer():
    """With a function, and with something in each field that only describes."""
    function = '<domain: "own", opset_import: ["" : 17]> Twice (a) => (b) { b = Add(a, a) }'
    model = layer(functions=function)
    graph = model.graph
    graph.node[3].domain, graph.node[3].op_type = "own", "Twice"
    for proto in (model, graph, graph.node[2], graph.input[0], model.functions[0]):
        proto.doc_string = f"about a {type(proto).__name__}"
        proto.metadata_props.add(key="licence", value="MIT")
    kind = graph.input[0].type
    kind.denotation, kind.tensor_type.shape.dim[0].denotation = "TENSOR", "DATA_BATCH"
    model.domain, model.model_version = "org.example", 3
    model.producer_name, model.producer_version = "exporter", "1.0"
    graph.quantization_annotation.add(tensor_name="positive")
    return model


def description(model):
    [relu] = (node for node in model.graph.node if node.op_type == "Relu")
    return [
        (model.domain, model.model_version, model.producer_name, model.producer_version),
        *((it.doc_string, list(it.metadata_props)) for it in (model, model.graph, relu)),
        *model.graph.input,
        *model.graph.quantization_annotation,
        *model.functions,
    ]
