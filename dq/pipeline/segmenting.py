"""The segmenter's view: intact built-up pixels of one image."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from dq.imagery.windows import Box
from dq.models.runtime import Runner
from dq.pipeline.preview import shrunk

_RIM_PX = 8  # Of each tile: context only.


def segment(
    segmenter: Runner, pixels: NDArray[np.uint8], gsd_m: float, wanted: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """A mask at the segmenter's own scale, of the tiles in which any ground is `wanted`."""
    zoom, side = gsd_m / segmenter.settings.gsd_m, segmenter.settings.window_px
    height, width = (max(1, round(length * zoom)) for length in pixels.shape[:2])
    step = side - 2 * _RIM_PX
    rows, columns = math.ceil(height / step), math.ceil(width / step)
    below, beside = rows * step - height + _RIM_PX, columns * step - width + _RIM_PX
    small = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    padded = cv2.copyMakeBorder(small, _RIM_PX, below, _RIM_PX, beside, cv2.BORDER_REFLECT)
    mask = np.zeros((rows * step, columns * step), bool)
    cores = Box(0, 0, columns * step, rows * step).cut(step)
    wanted = shrunk(wanted, Box(0, 0, width, height))
    cores = [core for core in cores if wanted[core.slices].any()]
    if cores:
        tiles = [padded[core.top : core.top + side, core.left : core.left + side] for core in cores]
        logits = segmenter(np.asarray(tiles, np.uint8))["logits"]
        for core, tile in zip(cores, logits, strict=True):
            mask[core.slices] = tile[0, _RIM_PX:-_RIM_PX, _RIM_PX:-_RIM_PX] > 0
    return mask[:height, :width]
