"""Ground that the grader would take for ruins or water, though nothing can be seen of it.

Each mask has one cell for 8 px, or 4 m.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from dq.imagery.windows import Box
from dq.pipeline.preview import shrunk

Pixels = NDArray[np.uint8]
Cells = NDArray[np.bool_]

_DARK = 55  # Of 255. By day, no building of the validation pairs has a peak under 60.
_SMOOTH = 2  # Grey levels, as a standard deviation over 9 m. Fields and lawns vary by more.
_PALE, _GREY = 115, 0.16  # Muddy water is darker, or has more colour.
_AROUND = np.ones((7, 7), np.uint8)


def dark(dates: Sequence[Pixels]) -> Cells:
    """Deep shadow or dusk. Ground that is dark on both dates is water or forest."""
    peaks = [cv2.dilate(_cells(pixels)[..., 1], _AROUND) for pixels in dates]
    return np.asarray(np.logical_xor.reduce(np.array(peaks) < _DARK))


def smoke(dates: Sequence[Pixels], standing: Cells) -> Cells:
    """A wide, pale and featureless sheet on the last date, but for a roof `standing` on all."""
    colours = _cells(dates[-1])
    least, most = colours.min(axis=2), colours.max(axis=2)
    pale = (least > _PALE) & (most - least < _GREY * most) & ~standing
    if not cv2.erode(pale.view(np.uint8), _AROUND).any():
        return np.zeros(standing.shape, bool)
    sheets = cv2.erode((pale & smooth(dates[-1], 2 * _SMOOTH)).view(np.uint8), _AROUND)
    if len(dates) > 1:  # A yard or a runway was as smooth before.
        sheets[smooth(dates[0])] = 0
    return np.asarray(cv2.dilate(sheets, _AROUND, iterations=2) > 0)


def smooth(pixels: Pixels, levels: float = _SMOOTH) -> Cells:
    green = cv2.resize(pixels[..., 1], None, None, 0.5, 0.5, cv2.INTER_AREA).astype(np.float32)
    variance = cv2.blur(green**2, (9, 9)) - cv2.blur(green, (9, 9)) ** 2
    return np.asarray(cv2.resize(variance, None, fx=0.25, fy=0.25) < levels**2)


def _cells(pixels: Pixels) -> Pixels:
    return shrunk(pixels, Box(0, 0, pixels.shape[1] // 8, len(pixels) // 8))
