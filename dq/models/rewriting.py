"""Rewrites an 8-bit graph to run faster, with the same outputs."""

import numpy as np
import onnx
from onnx import TensorProto, helper
from onnx.numpy_helper import to_array

from dq.models.settings import HANDED_ON

_LAST, _BACK = (0, 2, 3, 1), (0, 3, 1, 2)  # The axes, with the channels last and first again.


def doubling_by_copies(model: onnx.ModelProto) -> onnx.ModelProto:
    """In place of each nearest `Resize` by two, which ONNX Runtime does byte by byte."""
    graph, nearest = model.graph, helper.make_attribute("mode", "nearest")
    twice = {x.name for x in graph.initializer if np.array_equal(to_array(x), (1, 1, 2, 2))}
    for node in [x for x in graph.node if nearest in x.attribute and x.input[-1] in twice]:
        small, (large,), at = node.input[0], node.output, list(graph.node).index(node)
        last, wide, both, shape, zoom, grown, doubled = (f"{large}/{step}" for step in range(7))
        steps = (
            helper.make_node("Transpose", [small], [last], perm=_LAST),
            helper.make_node("Concat", [last, last], [wide], axis=3),
            helper.make_node("Concat", [wide, wide], [both], axis=2),
            helper.make_node("Shape", [last], [shape]),
            helper.make_node("Constant", [], [zoom], value_ints=(1, 2, 2, 1)),
            helper.make_node("Mul", [shape, zoom], [grown]),
            helper.make_node("Reshape", [both, grown], [doubled]),
            helper.make_node("Transpose", [doubled], [large], perm=_BACK),
        )
        del graph.node[at]
        for step in reversed(steps):
            graph.node.insert(at, step)
    return model


def cut_in_stages(model: onnx.ModelProto) -> list[onnx.ModelProto]:
    """The grader in two, so that *after* can be spared where nothing is built.

    The graph's outputs are named as in `0/outlines`.
    Features pass between the stages at 8 bits and with their channels last, which is how the
    kernels hold them.
    """
    graph, makers = model.graph, {node.output[0]: node for node in model.graph.node}
    outputs = [[x.name for x in graph.output if x.name.startswith(f"{n}/")] for n in (0, 1)]
    for name in HANDED_ON:
        maker = makers[f"0/{name}"]
        while maker.op_type != "DequantizeLinear":
            maker = makers[maker.input[0]]
        held = maker.input[0]
        for node in graph.node:
            node.input[:] = [f"{name}/back" if each == held else each for each in node.input]
        at = list(graph.node).index(makers[held]) + 1
        graph.node.insert(at, helper.make_node("Transpose", [name], [f"{name}/back"], perm=_BACK))
        graph.node.insert(at, helper.make_node("Transpose", [held], [name], perm=_LAST))
        graph.value_info.append(helper.make_tensor_value_info(name, TensorProto.UINT8, [None] * 4))
        outputs[0][outputs[0].index(f"0/{name}")] = name
    before, after = (slot.name for slot in graph.input)
    parts = onnx.utils.Extractor(model)
    stages = list(map(parts.extract_model, ([before], [after, *HANDED_ON]), outputs))
    for stage in stages:
        plain = {x.name: x.name.rpartition("/")[2] for x in stage.graph.output}
        for node in stage.graph.node:
            node.output[0] = plain.get(node.output[0], node.output[0])
        for output in stage.graph.output:
            output.name = plain[output.name]
    return stages
