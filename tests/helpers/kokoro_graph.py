"""A Kokoro model directory whose ONNX graph reveals its inputs."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper


def save_kokoro_graph(directory):
    """Save a model whose waveform is the token ids plus the style value, which is 10 * style index + speaker index."""
    nodes = [
        helper.make_node("Cast", ["input_ids"], ["ids"], to=TensorProto.FLOAT),
        helper.make_node("ReduceMax", ["style"], ["style_value"]),
        helper.make_node("Add", ["ids", "style_value"], ["sum"]),
        helper.make_node("Mul", ["sum", "speed"], ["waveform"]),
    ]
    inputs = [
        helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "n"]),
        helper.make_tensor_value_info("style", TensorProto.FLOAT, [1, 256]),
        helper.make_tensor_value_info("speed", TensorProto.FLOAT, [1]),
    ]
    outputs = [helper.make_tensor_value_info("waveform", TensorProto.FLOAT, None)]
    graph = helper.make_graph(nodes, "kokoro", inputs, outputs)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    for name in ("onnx", "voices"):
        (directory / name).mkdir(parents=True)
    onnx.save(model, directory / "onnx" / "model.onnx")
    (directory / "tokenizer.json").write_text(json.dumps({"model": {"vocab": {"$": 0, " ": 1, "ɹ": 2, "a": 3}}}))
    style_indices = np.arange(510, dtype=np.float32).repeat(256)
    for speaker_index, speaker in enumerate(("af_heart", "bm_lewis")):
        (10 * style_indices + speaker_index).tofile(directory / "voices" / f"{speaker}.bin")
    return directory
