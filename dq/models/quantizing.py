"""Derives a network's 8-bit ONNX form from its safetensors and its stored activation ranges."""

import json
import logging
import re
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from numpy.typing import NDArray
from onnxruntime import quantization
from onnxruntime.quantization.calibrate import TensorsData, save_tensors_data
from pydantic import TypeAdapter, ValidationError

from dq.errors import ModelError
from dq.models.folding import folded
from dq.models.network import Network
from dq.models.rewriting import cut_in_stages, doubling_by_copies
from dq.models.store import RANGES_FILE

Ranges = dict[str, tuple[float, float]]
_QUANTIZED = ["Conv", "Relu", "Add", "MaxPool", "AveragePool", "Concat", "Resize"]
# The rarest activations are clipped, which buys finer steps for all the rest.
_PERCENTILES = (0.002, 99.998)


def store_ranges(
    network: Network, batches: Iterable[Sequence[NDArray[np.uint8]]], folder: Path
) -> None:
    """Measures every activation on `batches`, each with one array per date."""
    model = _export(network)
    names = _activations(model)
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    seen = defaultdict(list)
    for images in batches:
        feed = {slot.name: image for slot, image in zip(session.get_inputs(), images, strict=True)}
        for name, values in zip(names, session.run(names, feed), strict=True):
            seen[name].append(
                np.percentile(values.ravel()[:: 1 + 6 * (values.size > 1e6)], _PERCENTILES)
            )
    lines = []
    for name, spans in seen.items():
        # The widest of any batch, or bright roofs and what is rare, such as cloud, would be cut.
        low, high = np.min(spans), np.max(spans)
        lines.append(f" {json.dumps(name)}: [{min(low, 0):.5g}, {high:.5g}]")
    (folder / RANGES_FILE).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_onnx(network: Network, folder: Path, *targets: Path) -> None:
    """`targets` has one file for each stage."""
    model, path = _export(network), folder / RANGES_FILE
    try:
        ranges = TypeAdapter(Ranges).validate_json(path.read_bytes())
        ranges = {_key(name): span for name, span in ranges.items()}
        ranges = {name: ranges[_key(name)] for name in _activations(model)}
    except (OSError, ValidationError, KeyError) as error:
        raise ModelError(
            f"{path} is missing, damaged or of another network, so there is no 8-bit form. "
            "Download or train the model again; without that file it runs at float32."
        ) from error
    ranges = _alike_on_both_dates(ranges) if network.dates > 1 else ranges
    spans = {name: tuple(np.array(end, np.float32) for end in ranges[name]) for name in ranges}
    with tempfile.TemporaryDirectory() as scratch, _quietly():
        cache = Path(scratch) / "ranges.json"
        save_tensors_data(TensorsData(quantization.CalibrationMethod.MinMax, spans), cache)
        quantization.quantize_static(
            model,
            targets[0],
            calibration_cache_path=cache,
            quant_format=quantization.QuantFormat.QOperator,
            op_types_to_quantize=_QUANTIZED,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            per_channel=True,
            # Without VNNI, x86 sums pairs of products in 16 bits; 7-bit weights cannot overflow.
            reduce_range=True,
        )
    model = doubling_by_copies(onnx.load(targets[0]))
    stages = cut_in_stages(model) if len(targets) > 1 else [model]
    for stage, target in zip(stages, targets, strict=True):
        onnx.save(stage, target)


def _key(name: str) -> str:
    """A date's pixels have one range, whichever steps lay them out for the first layer."""
    return re.sub(r"^(date\d)/.*", r"\1", name)


def _alike_on_both_dates(ranges: Ranges) -> Ranges:
    """ONNX Runtime scales a layer's bias for the first input that it meets. With another range,
    the second date would get a wrong bias."""
    layers = {name: re.sub(r"^date\d|#\d+$", "", name) for name in ranges}
    ends = defaultdict[str, list[float]](list)
    for name, layer in layers.items():
        ends[layer] += ranges[name]
    return {name: (min(ends[layer]), max(ends[layer])) for name, layer in layers.items()}


def _export(network: Network) -> onnx.ModelProto:
    # The grader takes one window of any size; the others any number of windows of one size.
    free = torch.export.Dim.DYNAMIC
    side = network.settings.window_px
    shape, axes = (
        ((1, 64, 96), {1: free, 2: free}) if network.dates > 1 else ((2, side, side), {0: free})
    )
    images = tuple(torch.zeros((*shape, 3), dtype=torch.uint8) for _ in range(network.dates))
    plain, shapes = folded(network), {"images": (axes,) * network.dates}
    if in_stages := getattr(plain.body, "in_stages", None):
        plain.get_submodule("body").forward = in_stages
    names = list(plain(*images))
    with _quietly():
        program = torch.onnx.export(plain, images, dynamic_shapes=shapes, verbose=False)
    assert program is not None
    model = program.model_proto
    _name_by_layer(model.graph)
    for name, output in zip(names, model.graph.output, strict=True):
        model.graph.node.append(onnx.helper.make_node("Identity", [output.name], [name]))
        output.name = name
    return model


def _name_by_layer(graph: onnx.GraphProto) -> None:
    """Names each tensor after the last layer before it, as in `layer1.0.conv1/Relu`.

    The exporter's own names are counters, which another version of torch would shift.
    """
    layers = {
        tensor.name: tensor.name.removeprefix("body.").removesuffix(".weight")
        for tensor in graph.initializer
        if tensor.name.endswith(".weight")
    }
    paths = {slot.name: f"date{index}" for index, slot in enumerate(graph.input)}
    names: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for node in graph.node:
        own = [layers[name] for name in node.input if name in layers]
        inherited = [f"{paths[name]}/{node.op_type}" for name in node.input if name in paths]
        node.input[:] = [names.get(name, name) for name in node.input]
        if node.op_type != "Shape" and (own or inherited):
            path = paths[node.output[0]] = own[0] if own else min(inherited, key=len)
            uses[path] += 1
            names[node.output[0]] = f"{path}#{uses[path]}"
            node.output[0] = names[node.output[0]]
    for value in (*graph.output, *graph.value_info):
        value.name = names.get(value.name, value.name)


def _activations(model: onnx.ModelProto) -> list[str]:
    """The tensors on either side of the operators that run at 8 bits."""
    nodes = [node for node in model.graph.node if node.op_type in _QUANTIZED]
    return list({name: None for n in nodes for name in (*n.input, *n.output) if "#" in name})


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter and the quantizer give advice that is no concern of dq's users."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
