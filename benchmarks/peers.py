"""dq's whole assessment beside the peers' networks alone, on 1024 px pairs and on a large scene.

python -m benchmarks.peers    on the test pairs of DQ_DATA, or else on synthetic towns
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

import dq
from benchmarks import scenes
from benchmarks.inputs import city
from benchmarks.timing import alone, peak_mib, processor
from dq.models.runtime import load_onnx
from dq.sample import draw_town

Pair = tuple[Path, Path]
PEERS = {"Microsoft": "Microsoft", "xView2 first place": "FirstPlace"}
_ACROSS, _SCENE = 10, "a GeoTIFF of 105 megapixels"
_ROUNDS = 3
_PEER_PAIRS = 3  # A network's time does not depend on what the pair shows.


def _inputs(scratch: Path) -> dict[str, list[Pair]]:
    """The pairs in both formats, and one scene."""
    if os.environ.get("DQ_DATA"):
        pairs = [(tile.before, tile.after) for tile in scenes.held_out()]
        scene = scenes.town_and_country(scratch, _ACROSS)
    else:
        pairs = [draw_town(seed).save(scratch / str(seed)) for seed in range(1, 7)]
        scene = city(scratch, _ACROSS, _ACROSS)

    def saved(path: Path, suffix: str) -> Path:
        if path.suffix == suffix:
            return path
        Image.open(path).save(copy := scratch / f"{path.parent.name}_{path.stem}{suffix}")
        return copy

    inputs = {
        name: [(saved(before, suffix), saved(after, suffix)) for before, after in pairs]
        for name, suffix in (("PNG pairs", ".png"), ("JPEG pairs", ".jpg"))
    }
    return inputs | {_SCENE: [scene]}


def _timed(
    work: Callable[..., object], inputs: Sequence[Sequence[object]], warming: Sequence[object] = ()
) -> tuple[float, float]:
    """Mean seconds after one warming call, and the process's peak memory."""
    work(*warming or inputs[0])
    seconds = []
    for arguments in inputs:
        started = time.perf_counter()
        work(*arguments)
        seconds.append(time.perf_counter() - started)
    return statistics.mean(seconds), peak_mib()


def _pixels(pairs: Sequence[Pair]) -> list[list[np.ndarray]]:
    return [[cv2.imread(str(path))[None] for path in pair] for pair in pairs[:_PEER_PAIRS]]


def _ours(pairs: Sequence[Pair], warming: Pair, count: int) -> tuple[float, float]:
    """For as much ground as one of the `count` pairs of 1024 px that each input holds."""
    seconds, mib = _timed(
        lambda *pair: dq.assess(*pair, gsd_m=0.5, country="USA").report, pairs, warming
    )
    return seconds / count, mib


def _in_pytorch(peer: str, pairs: Sequence[Pair]) -> tuple[float, float]:
    import torch

    from benchmarks import peer_networks

    network = getattr(peer_networks, peer)().on(torch.device("cpu")).eval()
    return _timed(network.predict, _pixels(pairs))


def _export(peer: str, pairs: Sequence[Pair], target: Path) -> None:
    from benchmarks import peer_networks
    from dq.models.quantizing import store_ranges, write_onnx

    network = getattr(peer_networks, peer)().eval()
    crops = [[date[:, :256, :256] for date in pair] for pair in _pixels(pairs)]
    store_ranges(network, crops, target.parent)
    write_onnx(network, target.parent, target)


def _at_8_bits(model: Path, pairs: Sequence[Pair]) -> tuple[float, float]:
    return _timed(load_onnx(model), _pixels(pairs))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        inputs = alone(_inputs, Path(scratch))
        pairs = inputs["PNG pairs"]
        runs: dict[str, tuple[Any, ...]] = {
            f"dq, {name}": (_ours, each, pairs[0], _ACROSS**2 if name == _SCENE else 1)
            for name, each in inputs.items()
        }
        for name, peer in PEERS.items():
            alone(_export, peer, pairs, model := Path(scratch, f"{peer}.onnx"))
            runs[f"{name}, PyTorch float32"] = _in_pytorch, peer, pairs
            runs[f"{name}, in dq's 8-bit runtime"] = _at_8_bits, model, pairs
        # In turn, so that a host that slows down does so for all of them.
        rounds = [[alone(*run) for run in runs.values()] for _ in range(_ROUNDS)]
    seconds, mib = np.median(rounds, axis=0).T
    print(f"{processor()}; {len(pairs)} pairs; the median of {_ROUNDS} rounds\n")
    against = " | ".join(f"Against {name}" for name in inputs)
    print(f"| | Seconds per 1024 px pair | {against} | Peak MiB |\n" + "|---" * 6 + "|")
    for row, name in enumerate(runs):
        ours = seconds[: len(inputs)]
        ratios = [f"{seconds[row] / own:.1f}x" if row >= len(ours) else "" for own in ours]
        print(f"| {name} | {seconds[row]:.3f} | {' | '.join(ratios)} | {mib[row]:,.0f} |")


if __name__ == "__main__":
    main()
