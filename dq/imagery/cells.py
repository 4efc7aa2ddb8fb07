"""A shift for each small cell of a picture: what its own ground and its neighbours' bear out."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from affine import Affine
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dq.imagery.grid import Grid
from dq.imagery.matching import Plane, Shift, detail, under
from dq.imagery.search import SURE, Views

CELL_PX = 32
_SLACK_PX = 16  # How far a cell may lie from a match of the whole.
_STEPS = np.arange(-_SLACK_PX, _SLACK_PX + 1, dtype=np.float32)
_MOST_PARTS = 4  # As where the corners of four tiles meet.
# Chosen on xBD's training pairs, as they are and warped.
_BEND_PX = 1.8  # How much the shift may change from one cell to the next.
_BREAK = 1e-5  # The chance of a seam there.
# A cell's evidence for a shift is its correlation there, in units of its noise.
_LOG_ODDS = 2.5  # For each unit.
_LEAST_EVIDENCE = 1  # Less counts as none: the cell may have changed past recognition.
_MOST_EVIDENCE = 10  # So that no cell outvotes many.
_BORNE_OUT = 1.2
_FLAT = 8.2  # Noise that even featureless ground is taken to have.


def cell_shifts(views: Views, start: Shift) -> Plane:
    """(rows, columns, 2), near `start` or near another sure match of the ground that it leaves."""
    first = detail(views.first)
    anchors, evidence, rest = [start], [_evidence(first, views, start)], views
    while True:
        shifts, parts, support = _smoothed(np.stack(evidence, axis=2), anchors)
        explained = (parts == len(anchors) - 1) & (cv2.blur(support, (3, 3)) > _BORNE_OUT)
        if explained.all() or len(anchors) == _MOST_PARTS:
            return shifts
        # Ground that is spoken for is out on both dates, so no ruin pairs with the next street.
        part = explained.repeat(CELL_PX, 0).repeat(CELL_PX, 1)[: first.shape[0], : first.shape[1]]
        other, rest = rest.without(part, anchors[-1]).search()
        apart_px = np.abs(np.subtract(anchors, other.shift_px)).max(axis=1).min()
        if other.strength < SURE or apart_px < 0.75 * _SLACK_PX:
            return shifts
        anchors.append(other.shift_px)
        evidence.append(_evidence(first, views, other.shift_px))


def _evidence(first: Plane, views: Views, anchor: Shift) -> Plane:
    """Each cell's correlation at each shift near `anchor`, in units of its noise."""
    rows, columns = (math.ceil(side / CELL_PX) for side in first.shape)
    height, width, rim = rows * CELL_PX, columns * CELL_PX, 2 * _SLACK_PX
    corner = under(views.first, views.second, anchor) @ Affine.translation(-_SLACK_PX, -_SLACK_PX)
    second = detail(views.second.warped(corner, Grid(width + rim, height + rim)))
    first = np.pad(first, ((0, height - first.shape[0]), (0, width - first.shape[1])))
    cells, around = (
        sliding_window_view(plane, (side, side))[::CELL_PX, ::CELL_PX]
        for plane, side in ((first, CELL_PX), (second, CELL_PX + rim))
    )
    surfaces = np.empty((rows, columns, rim + 1, rim + 1), np.float32)
    for cell in np.ndindex(rows, columns):
        cv2.matchTemplate(around[cell], cells[cell], cv2.TM_CCORR, surfaces[cell])
    return np.asarray(surfaces / (surfaces.std(axis=(2, 3), keepdims=True) + _FLAT), np.float32)


def _smoothed(evidence: Plane, anchors: Sequence[Shift]) -> tuple[Plane, NDArray[np.intp], Plane]:
    """Each cell's expected shift, the anchor that it is near, and its own evidence for it.

    `evidence` is (rows, columns, anchors, y, x). Beliefs spread along rows and then columns, and
    the other way round: each is exact for a tree that joins all the cells.
    """
    capped = _MOST_EVIDENCE * np.tanh(evidence / _MOST_EVIDENCE)
    odds = 1 + np.exp(_LOG_ODDS * (capped - _LEAST_EVIDENCE))
    beliefs = _normalised(np.sqrt(_spread(_spread(odds, 0), 1) * _spread(_spread(odds, 1), 0)))
    parts = beliefs.sum(axis=(3, 4)).argmax(axis=2)
    near = np.take_along_axis(beliefs, parts[..., None, None, None], 2)[:, :, 0]
    offsets = np.dstack([near.sum(axis=axis) @ _STEPS for axis in (2, 3)])
    shifts = np.round(anchors)[parts] + offsets / near.sum(axis=(2, 3))[..., None]
    return shifts.astype(np.float32), parts, (beliefs * evidence).sum(axis=(2, 3, 4))


def _spread(odds: Plane, axis: int) -> Plane:
    """The forward-backward algorithm, along each line of cells."""
    bend = np.exp(-((_STEPS[:, None] - _STEPS) ** 2) / (2 * _BEND_PX**2))
    bend[bend < 1e-6] = 0
    bend /= bend.sum(axis=0).max()
    lines = np.moveaxis(odds, axis, 0)
    beliefs = lines.copy()
    for way in (range(len(lines)), reversed(range(len(lines)))):
        message = np.ones_like(lines[0])
        for index in way:
            beliefs[index] *= message
            message = bend @ _normalised(message * lines[index]) @ bend + _BREAK / _STEPS.size**2
    return np.moveaxis(_normalised(beliefs), 0, axis)


def _normalised(odds: Plane) -> Plane:
    return np.asarray(odds / odds.sum(axis=(-3, -2, -1), keepdims=True))
