"""The screener's view: an *after* image in coarse cells."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from affine import Affine
from numpy.typing import NDArray

from dq.buildings.tracing import Outlines
from dq.imagery.image import Image
from dq.imagery.windows import Box
from dq.models.runtime import Runner

_LEAST_IMAGED = 0.25
Sample = Callable[[Affine, int, int], Image]
"""Reads an image of the given width and height, whose pixels the transform places on a grid."""
Screened = tuple[list[Box], NDArray[np.float64]]
"""Cells, and the chance of a disaster in each."""


@dataclass(frozen=True, eq=False)
class Cells:
    """The screener's heat map: rectangles in the image's own pixels."""

    outlines: Outlines
    probabilities: NDArray[np.float64]
    """Of a disaster; NaN where too little was seen."""


def read_coarse(sample: Sample, area: Box, gsd_m: float, screener: Runner) -> Image:
    """An area, given in pixels of `gsd_m`, at the screener's scale."""
    zoom = gsd_m / screener.settings.gsd_m
    width, height = max(1, round(area.width * zoom)), max(1, round(area.height * zoom))
    to_area = Affine.scale(area.width / width, area.height / height)
    return sample(Affine.translation(area.left, area.top) @ to_area, width, height)


def screen(image: Image, area: Box, gsd_m: float, screener: Runner) -> Screened:
    """Of an area that `read_coarse` read."""
    side, zoom = screener.settings.window_px, gsd_m / screener.settings.gsd_m
    x, y = image.grid.width / area.width, image.grid.height / area.height
    cells, windows = area.cut(round(side / zoom)), {}
    for index, cell in enumerate(cells):
        left, top, right, bottom = cell.within(area).sides
        part = np.s_[round(top * y) : round(bottom * y), round(left * x) : round(right * x)]
        if image.valid[part].mean() >= _LEAST_IMAGED:
            windows[index] = _window(image.pixels[part], image.valid[part], side)
    chances = np.full(len(cells), np.nan)
    if windows:
        chances[list(windows)] = disaster_chances(screener, np.stack(list(windows.values())))
    return cells, chances


def disaster_chances(screener: Runner, windows: NDArray[np.uint8]) -> NDArray[np.float32]:
    logits = screener(windows)["logits"]
    return np.asarray(1 / (1 + np.exp(logits[:, 1] - logits[:, 0])))


def _window(pixels: NDArray[np.uint8], valid: NDArray[np.bool_], side: int) -> NDArray[np.uint8]:
    if not valid.all():  # Black would look burnt.
        pixels = pixels.copy()
        pixels[~valid] = cv2.mean(pixels, valid.astype(np.uint8))[:3]
    below, beside = (max(0, side - length) for length in valid.shape)
    padded = cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_REFLECT)
    return np.asarray(cv2.resize(padded, (side, side), interpolation=cv2.INTER_AREA), np.uint8)
