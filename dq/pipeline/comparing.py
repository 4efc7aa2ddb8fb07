"""Runs the grader on one window: on all of *before*, and on *after* only where that can matter.

Far from any building, a rough look at a sixteenth of the cost tells whether there may be cloud, new
water or a new building. Where there may, that ground too is seen in full.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from dq.imagery.windows import Box
from dq.models.runtime import Logits, Runner
from dq.models.settings import HANDED_ON, PER_DATE
from dq.pipeline.preview import shrunk

Pixels = NDArray[np.uint8]
Cells = NDArray[np.bool_]
"""One for each square of `STRIDE` pixels."""

STRIDE = 16
_CONTEXT_CELLS = 4  # As much as a window's margin.
_SHRINK = 4
_MOST_SEEN = 0.85  # Of a window. To spare less would not pay for the rough look.
# Logits of the rough look, below those that would count. Chosen on xBD's training pairs.
_SUSPECT = {"hidden": -2.0, "flood": -1.5, "built": 0.0}


def describe(grader: Runner, before: Pixels) -> Logits:
    """The first stage's outputs."""
    return {name: batch[0] for name, batch in grader(padded(before)[None]).items()}


def compare(
    grader: Runner, first: Logits, before: Pixels, after: Pixels, wanted: Cells | None = None
) -> Logits:
    """The logits that `Grader` gives for a pair, in full at least in the `wanted` cells."""
    after, second = padded(after), {}
    boxes = None if wanted is None else _boxes(wanted)
    if wanted is not None and boxes is not None:
        second = _rough_look(grader, before, after)
        for name in _SUSPECT.keys() & second.keys():
            wanted = wanted | any_in_cells(second[name][0] > _SUSPECT[name], wanted.shape)
        boxes = _boxes(wanted)
    for box in [_frame(after)] if boxes is None else boxes:
        for name, layer in _compare(grader, first, after, box).items():
            second.setdefault(name, layer)[_part(box, box.height // layer.shape[1])] = layer
    both = {name: np.concatenate([first[name], second[name]]) for name in PER_DATE if name in first}
    return {"outlines": first["outlines"]} | second | both


def _rough_look(grader: Runner, before: Pixels, after: Pixels) -> Logits:
    """The second stage's outputs for the shrunk pair, enlarged again."""
    earlier, later = (_shrunk(padded(date, _SHRINK * STRIDE)) for date in (before, after))
    logits = _compare(grader, describe(grader, earlier), later, _frame(later))
    for name, layer in logits.items():
        part = _part(_frame(after), len(later) // layer.shape[1])
        logits[name] = layer.repeat(_SHRINK, 2).repeat(_SHRINK, 1)[part]
    return logits


def _compare(grader: Runner, first: Logits, after: Pixels, box: Box) -> Logits:
    parts = (first[name][_part(box, len(after) // len(first[name]))[1:]] for name in HANDED_ON)
    logits = grader.load()[1](after[box.slices][None], *(part[None] for part in parts))
    return {name: batch[0] for name, batch in logits.items()}


def _boxes(wanted: Cells) -> list[Box] | None:
    """Boxes that hold the cells with their context and do not meet; None if they spare little."""
    ground = cv2.dilate(wanted.view(np.uint8), np.ones((2 * _CONTEXT_CELLS + 1,) * 2, np.uint8))
    while True:
        stats = cv2.connectedComponentsWithStats(ground, connectivity=4)[2][1:].tolist()
        boxes = [Box(x, y, x + width, y + height) for x, y, width, height, _ in stats]
        if all(ground[box.slices].all() for box in boxes):
            break
        for box in boxes:
            ground[box.slices] = 1
    if ground.mean() > _MOST_SEEN:
        return None
    return [Box(*(STRIDE * side for side in box.sides)) for box in boxes]


def any_in_cells(mask: NDArray[np.bool_], shape: tuple[int, ...]) -> Cells:
    """Of a mask that covers the same ground as `shape` cells, at a multiple of their resolution."""
    rows, columns = shape
    return np.asarray(
        mask.reshape(rows, -1, mask.shape[1]).any(1).reshape(rows, columns, -1).any(2)
    )


def padded(pixels: Pixels, multiple: int = STRIDE) -> Pixels:
    below, beside = (-length % multiple for length in pixels.shape[:2])
    if not (below or beside):
        return pixels
    return np.asarray(cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_REFLECT), np.uint8)


def _shrunk(pixels: Pixels) -> Pixels:
    return shrunk(pixels, Box(*(side // _SHRINK for side in _frame(pixels).sides)))


def _frame(pixels: Pixels) -> Box:
    return Box(0, 0, pixels.shape[1], pixels.shape[0])


def _part(box: Box, stride: int) -> tuple[Any, ...]:
    """Of a layer with its channels first."""
    return ..., *Box(*(side // stride for side in box.sides)).slices
