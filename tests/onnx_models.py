"""Tiny speaker models with the interfaces of the published ones."""

import numpy as np
import pytest

FILTERS, SIZE = 80, 48


def weights(seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, (FILTERS, SIZE)).astype(np.float32)


def embed(features, seed=0):
    """What the models compute."""
    return np.maximum(features @ weights(seed), 0).mean(axis=0)


def write_model(path, input_name="feats", shape=("B", "T", FILTERS), seed=0, **metadata):
    onnx, _ = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    make, real = onnx.helper, onnx.TensorProto.FLOAT
    nodes = [
        make.make_node("MatMul", [input_name, "weights"], ["frames"]),
        make.make_node("Relu", ["frames"], ["rectified"]),
        make.make_node("ReduceMean", ["rectified"], ["embs"], axes=[1], keepdims=0),
    ]
    graph = make.make_graph(
        nodes,
        "tiny",
        [make.make_tensor_value_info(input_name, real, shape)],
        [make.make_tensor_value_info("embs", real, None)],
        [onnx.numpy_helper.from_array(weights(seed), "weights")],
    )
    model = make.make_model(graph, opset_imports=[make.make_opsetid("", 13)], ir_version=8)
    make.set_model_props(model, metadata)
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return path
