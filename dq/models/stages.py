"""Cuts the grader's 8-bit graph in two, so that *after* can be spared where nothing is built."""

import onnx
from onnx import TensorProto, helper

from dq.models.settings import HANDED_ON

_LAST, _BACK = (0, 2, 3, 1), (0, 3, 1, 2)  # The axes, with the channels last and first again.


def cut_in_stages(model: onnx.ModelProto) -> list[onnx.ModelProto]:
    """Of a graph whose outputs are named as in `0/outlines`.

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
