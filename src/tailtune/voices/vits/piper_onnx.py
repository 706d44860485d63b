"""Reading the weights of Piper's ONNX files, and writing a copy of such a file with other weights."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

import onnx
import torch
from google.protobuf.message import DecodeError
from onnx import numpy_helper
from torch import Tensor

from tailtune.storage.files import write_atomically
from tailtune.voices.vits.network import EMBEDDING_KEY, SPEAKER_EMBEDDING_KEY
from tailtune.voices.vits.state_dict_mapping import ORIGINAL, apply_renames

_LOG_SCALE_KEY = "duration_predictor.flows.0.log_scale"
_TRANSLATION_NAME = "dp.flows.0.m"
# The graph computes (x - m) * exp(-log_scale), and how much of that is folded into a constant depends on the torch
# version that exported it. The operator that reads the constant selects the function that recovers log_scale.
_LOG_SCALE_DECODERS: dict[str, Callable[[Tensor], Tensor]] = {
    "Neg": lambda constant: constant,
    "Exp": lambda constant: -constant,
    "Mul": lambda constant: -constant.double().log().float(),
}
_EMBEDDING_KEYS_BY_INPUT = {"input": EMBEDDING_KEY, "sid": SPEAKER_EMBEDDING_KEY}  # by the graph input that indexes it
_RESBLOCK_PATTERN = re.compile(r"dec\.resblocks\.(\d+)\.convs1?\.")


def read_onnx(path: Path) -> tuple[dict[str, Tensor], list[int], list[list[int]]]:
    """Return the float32 weights under coqui's names, and the decoder's strides and dilations."""
    try:
        graph = onnx.load(path, load_external_data=False).graph
    except DecodeError as error:
        raise ValueError(error) from None
    weights = {name: _convert_initializer(initializer) for name, initializer in _map_initializers(graph).items()}
    weights[_LOG_SCALE_KEY] = _read_log_scale(graph)
    return weights, *_read_decoder_settings(graph)


def write_onnx(source_path: Path, weights: Mapping[str, Tensor], output_path: Path) -> None:
    """Write a copy of `source_path` with `weights`, except log_scale: an ONNX voice's duration predictor is frozen."""
    model = onnx.load(source_path, load_external_data=False)
    for name, initializer in _map_initializers(model.graph).items():
        initializer.CopyFrom(numpy_helper.from_array(weights[name].numpy(), initializer.name))
    with write_atomically(output_path) as temporary_path:
        onnx.save(model, temporary_path)


def _convert_initializer(initializer: onnx.TensorProto) -> Tensor:
    return torch.tensor(numpy_helper.to_array(initializer), dtype=torch.float32)


def _read_log_scale(graph: onnx.GraphProto) -> Tensor:
    """Return log_scale of the duration predictor's affine flow, [2, 1]."""
    initializers = {initializer.name: initializer for initializer in graph.initializer}
    shifted_names = {node.output[0] for node in graph.node if node.op_type == "Sub" and _TRANSLATION_NAME in node.input}
    producers = {output: node for node in graph.node for output in node.output}
    for node in graph.node:
        if node.op_type == "Mul" and node.input[0] in shifted_names:
            reader = node
            while reader.input[-1] not in initializers:
                reader = producers[reader.input[-1]]
            constant = _convert_initializer(initializers[reader.input[-1]])
            return _LOG_SCALE_DECODERS[reader.op_type](constant)
    raise ValueError(f"the graph has no affine flow that subtracts {_TRANSLATION_NAME}")


def _map_initializers(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto]:
    """Map each weight's name in coqui to its initializer."""
    initializers = {initializer.name: initializer for initializer in graph.initializer}
    initializers |= {  # the output of an Identity node is an alias of its input
        node.output[0]: initializers[node.input[0]]
        for node in graph.node
        if node.op_type == "Identity" and node.input[0] in initializers
    }
    graph_names = {name: name for name in initializers if name.startswith(("enc_p.", "dp.", "flow.", "dec."))}
    for node in graph.node:
        if node.op_type in ("Conv", "ConvTranspose") and len(node.input) == 3:
            # A weight with folded weight norm has a generated name, so its original name is derived from the bias's.
            _, weight_name, bias_name = node.input
            graph_names[bias_name.removesuffix("bias") + "weight"] = weight_name
        elif node.op_type == "Gather" and node.input[0] in initializers and node.input[1] in _EMBEDDING_KEYS_BY_INPUT:
            graph_names[_EMBEDDING_KEYS_BY_INPUT[node.input[1]]] = node.input[0]
    return {apply_renames(name, ORIGINAL): initializers[graph_name] for name, graph_name in graph_names.items()}


def _read_decoder_settings(graph: onnx.GraphProto) -> tuple[list[int], list[list[int]]]:
    """Return the decoder's upsampling strides, and the dilations of each residual block of one upsampling stage."""
    strides = []
    dilations_by_block: dict[str, list[int]] = {}
    for node in graph.node:
        attributes = {attribute.name: attribute.ints for attribute in node.attribute}
        if node.op_type == "ConvTranspose":
            strides.append(attributes["strides"][0])
        elif node.op_type == "Conv" and (match := _RESBLOCK_PATTERN.match(node.input[-1])):
            dilations_by_block.setdefault(match[1], []).append(attributes["dilations"][0])
    blocks_per_stage = len(dilations_by_block) // max(len(strides), 1)
    return strides, list(dilations_by_block.values())[:blocks_per_stage]
