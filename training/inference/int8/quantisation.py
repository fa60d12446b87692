"""An ONNX graph's convolutions in 8-bit integers, given the range of each one's input."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import helper, numpy_helper

from training.inference.int8.verdict import Ranges

# Seven bits: without VNNI, x86 adds pairs of products in 16 bits, which full-range weights would overflow.
WEIGHT_LIMIT = 63
# Rounding these two would cause nearly a third of all the error in the scores.
_FIRST_LAYERS = 2
# These only move values, so they can move integers if all that they join has one scale.
_MOVERS = ("Concat", "Split", "MaxPool", "Resize", "Identity")


def quantisable(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    """The convolutions worth the risk. Attention gates and depthwise backbones lose much and gain little."""
    convolutions = [node for node in model.graph.node if node.op_type == "Conv"]
    depthwise = any(
        field.name == "group" and field.i > 1 for node in convolutions for field in node.attribute
    )
    spared = ("/attention/", "/backbone/") if depthwise else ("/attention/",)
    weights = {tensor.name for tensor in model.graph.initializer}
    return [
        node
        for node in convolutions[_FIRST_LAYERS:]
        if node.input[1] in weights and not any(part in node.name for part in spared)
    ]


def quantised(model: onnx.ModelProto, ranges: Ranges) -> onnx.ModelProto:
    """A copy with QuantizeLinear and DequantizeLinear nodes, which a runtime fuses into integer kernels."""
    result = onnx.ModelProto()
    result.CopyFrom(model)
    graph, nodes = result.graph, list[onnx.NodeProto]()
    rounded, weights = _shared_ranges(graph, ranges), {tensor.name: tensor for tensor in graph.initializer}

    def constants(name: str, scale: np.ndarray, zero: np.ndarray) -> list[str]:
        named = {f"{name}/scale": scale.astype(np.float32), f"{name}/zero": zero}
        graph.initializer.extend(numpy_helper.from_array(value, key) for key, value in named.items())
        return list(named)

    for node in graph.node:
        if node.name in ranges:
            stored = weights[node.input[1]]
            kernel, name = numpy_helper.to_array(stored), f"{node.name}/kernel"
            scale = np.abs(kernel).max((1, 2, 3), keepdims=True).clip(min=1e-12) / WEIGHT_LIMIT
            stored.CopyFrom(numpy_helper.from_array(np.rint(kernel / scale).astype(np.int8), stored.name))
            steps = constants(name, scale.ravel(), np.zeros(len(scale), np.int8))
            nodes.append(helper.make_node("DequantizeLinear", [stored.name, *steps], [name], axis=0))
            node.input[1] = name
        nodes.append(node)
        for index, name in enumerate(node.output):
            if name in rounded:
                low, high = rounded[name]
                step = max(high - low, 1e-6) / 255
                steps = constants(name, np.array(step), np.array(round(-low / step), np.uint8))
                node.output[index] = f"{name}/float"
                nodes.append(helper.make_node("QuantizeLinear", [f"{name}/float", *steps], [f"{name}/8"]))
                nodes.append(helper.make_node("DequantizeLinear", [f"{name}/8", *steps], [name]))
    del graph.node[:]
    graph.node.extend(nodes)
    return result


def _shared_ranges(graph: onnx.GraphProto, ranges: Ranges) -> dict[str, tuple[float, float]]:
    """The tensors to round, each where it is computed, with one range for those that meet."""
    makers = {name: node for node in graph.node for name in node.output}

    def sources(name: str) -> Iterator[str]:
        if (node := makers[name]).op_type not in _MOVERS:
            yield name
        else:
            for moved in node.input if node.op_type == "Concat" else node.input[:1]:
                yield from sources(moved)

    groups: list[tuple[set[str], list[float]]] = []
    for node in graph.node:
        if node.name in ranges:
            names, ends = set(sources(node.input[0])), [0.0, *ranges[node.name]]
            for group in [group for group in groups if group[0] & names]:
                groups.remove(group)
                names, ends = names | group[0], ends + group[1]
            groups.append((names, ends))
    return {name: (min(ends), max(ends)) for names, ends in groups for name in names}
