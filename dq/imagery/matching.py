"""How far one picture is shifted against another, and how surely they show the same ground.

The second picture is larger than the first by a margin all round. No shift beyond that margin is
tried, so a match never wraps round.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from typing import Any

import cv2
import numpy as np
from affine import Affine
from numpy.typing import NDArray

from dq.imagery.grid import Grid
from dq.imagery.image import Image

Plane = NDArray[np.float32]
Shift = tuple[float, float]
_LESSER_CUE = 0.6  # The weight of edges and of colour, beside brightness.
_PEAK_PX = 8  # Hills widen a peak.
_TAIL, _NOISE_TAIL = 0.998, 2.88  # A quantile, and the normal distribution's.
_LEAST_OVERLAP = 0.15  # Of the most that any shift gives.


@dataclass(frozen=True)
class Match:
    """Ground at the first picture's centre lies `shift_px` from the second's.

    `strength` is minus log10 of the chance that noise gives such a peak this near to no shift.
    Towns are not noise, so unrelated ones reach 3 about once in 100 tries.
    """

    shift_px: Shift
    strength: float


def match(first: Image, second: Image) -> Match:
    return _peak(_correlation([detail(first)], [detail(second)]))


def match_closely(first: Image, second: Image) -> Match:
    """For ground that has changed: by edges and colour too, and also at half the size."""
    fine, coarse = _by_every_cue(first, second), _by_every_cue(halved(first), halved(second))
    doubling = np.array([[2, 0, 0], [0, 2, 0]], float)
    both = fine + cv2.warpAffine(coarse, doubling, fine.shape[::-1], flags=cv2.INTER_CUBIC)
    return _peak(_standardised(both))


def under(first: Image, second: Image, shift_px: Shift) -> Affine:
    """The first picture's pixels to the second's, by a whole number of them."""
    y, x = np.subtract(second.grid.shape, first.grid.shape) / 2
    return Affine.translation(round(x + shift_px[0]), round(y + shift_px[1]))


def halved(image: Image) -> Image:
    size = math.ceil(image.grid.width / 2), math.ceil(image.grid.height / 2)
    below, beside = (length % 2 for length in image.grid.shape)
    even: Sequence[NDArray[Any]] = image.pixels, image.valid.view(np.uint8)
    if below or beside:
        even = [
            cv2.copyMakeBorder(each, 0, below, 0, beside, cv2.BORDER_REPLICATE) for each in even
        ]
    pixels, valid = (cv2.resize(layer, size, interpolation=cv2.INTER_AREA) for layer in even)
    return Image(np.asarray(pixels, np.uint8), valid > 0, Grid(*size))


def detail(image: Image) -> Plane:
    """An image's fine detail, with light and contrast taken out. It is 0 in gaps."""
    plane = np.zeros(image.grid.shape, np.float32)
    left, top, width, height = cv2.boundingRect(image.valid.view(np.uint8))
    if width:
        imaged = np.s_[top : top + height, left : left + width]
        plane[imaged] = _detail(brightness(image.pixels[imaged])) * _inside(image.valid[imaged])
    return plane


def brightness(pixels: NDArray[np.uint8]) -> Plane:
    levels = np.log(np.arange(256, dtype=np.float32) + 10)
    return np.asarray(cv2.LUT(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), levels), np.float32)


def _inside(valid: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The rim of the imaged ground would match the other picture's rim."""
    return cv2.erode(valid.view(np.uint8), np.ones((7, 7), np.uint8), borderValue=0) > 0


def _detail(plane: Plane, noise: float = 0.01) -> Plane:
    fine = plane - cv2.blur(plane, (7, 7))
    return np.asarray(fine / (cv2.blur(np.abs(fine), (9, 9)) + noise), np.float32)


def _by_every_cue(first: Image, second: Image) -> Plane:
    surfaces = map(_correlation, _cues(first), _cues(second))
    return _standardised(next(surfaces) + _LESSER_CUE * (next(surfaces) + next(surfaces)))


def _cues(image: Image) -> tuple[list[Plane], list[Plane], list[Plane]]:
    """Brightness, the edges' directions whichever side is lit, and colour."""
    light, inside = brightness(image.pixels), _inside(image.valid)
    x, y = (cv2.Sobel(light, -1, *order) for order in ((1, 0), (0, 1)))
    energy = x * x + y * y
    energy += cv2.blur(energy, (9, 9)) / 2 + 1e-3
    edges = [
        np.asarray((plane - cv2.blur(plane, (15, 15))) * inside, np.float32)
        for plane in ((x * x - y * y) / energy, 2 * x * y / energy)
    ]
    red, green, blue = np.log(image.pixels.transpose(2, 0, 1).astype(np.float32) + 10)
    colours = [_detail(plane - green, 0.005) * inside for plane in (red, blue)]
    return [detail(image)], edges, colours


def _correlation(first: Sequence[Plane], second: Sequence[Plane]) -> Plane:
    """For each shift, in units of its noise. Half whitened, spectra bear changed ground best."""
    shape = [2 * cv2.getOptimalDFTSize((side + 1) // 2) for side in second[0].shape]
    one, other = ([_spectrum(plane, shape) for plane in planes] for planes in (first, second))
    powers = _product(one, one) * _product(other, other)
    cross = cv2.divSpectrums(_product(other, one), np.sqrt(np.sqrt(np.abs(powers))), 0)
    rows, columns = np.subtract(second[0].shape, first[0].shape) + 1
    surface = cv2.GaussianBlur(cv2.idft(cross)[:rows, :columns], (0, 0), 0.7)

    # Noise is louder at the shifts that lay more detail together.
    shared = cv2.matchTemplate(_energy(second[0]), _energy(first[0]), cv2.TM_CCORR)
    shared = cv2.resize(shared, (columns, rows))
    least = _LEAST_OVERLAP * shared.max()
    if least < 1e-3:
        return np.zeros((rows, columns), np.float32)
    surface = surface / np.sqrt(np.maximum(shared, least))
    return np.asarray(surface / (surface[shared >= least].std() or 1), np.float32)


def _spectrum(plane: Plane, shape: Sequence[int]) -> Plane:
    """In OpenCV's packed form, which has real and imaginary parts side by side."""
    below, beside = np.subtract(shape, plane.shape).tolist()
    return np.asarray(cv2.dft(cv2.copyMakeBorder(plane, 0, below, 0, beside, cv2.BORDER_CONSTANT)))


def _product(spectra: Sequence[Plane], conjugated: Sequence[Plane]) -> Plane:
    """Summed over the planes."""
    products = map(partial(cv2.mulSpectrums, flags=0, conjB=True), spectra, conjugated)
    return np.asarray(reduce(np.add, products))


def _energy(plane: Plane) -> Plane:
    size = [math.ceil(side / 4) for side in plane.shape[::-1]]
    return np.asarray(cv2.resize(plane * plane, size, interpolation=cv2.INTER_AREA), np.float32)


def _standardised(surface: NDArray[np.generic]) -> Plane:
    plane = np.asarray(surface, np.float32)
    return plane / (plane.std() or np.float32(1))


def _peak(surface: Plane) -> Match:
    """The most surprising peak: a far one must be higher, since there are more far places."""
    if min(surface.shape) < 3:
        return Match((0, 0), 0)
    places = _log_places(*surface.shape)
    surprise = (np.maximum(surface, 0) ** 2 / 2 - places)[1:-1, 1:-1]
    row, column = np.add(np.unravel_index(surprise.argmax(), surprise.shape), 1)
    x = column - surface.shape[1] // 2 + _vertex(*surface[row, column - 1 : column + 2])
    y = row - surface.shape[0] // 2 + _vertex(*surface[row - 1 : row + 2, column])
    # Where streets repeat, chance gives higher peaks than noise would.
    others = cv2.circle(surface.copy(), (int(column), int(row)), _PEAK_PX, [0], cv2.FILLED)
    tail = np.partition(others, rank := round(_TAIL * (others.size - 1)), axis=None)[rank]
    height = surface[row, column] / max(1, float(tail) / _NOISE_TAIL)
    surprising = height**2 / 2 - places[row, column] + math.log(max(height, 1) * math.tau**0.5)
    return Match((float(x), float(y)), float(surprising) / math.log(10))


@lru_cache(8)
def _log_places(height: int, width: int) -> Plane:
    """For each shift, of how many shifts are no larger."""
    y, x = np.ogrid[:height, :width]
    radius = np.hypot(x - width // 2, y - height // 2)
    return np.asarray(np.log(math.pi * (radius + 3) ** 2), np.float32)


def _vertex(left: float, peak: float, right: float) -> float:
    """Where a parabola through three neighbours tops out."""
    bend = 2 * peak - left - right
    return float(np.clip((right - left) / (2 * bend), -1, 1)) if bend > 0 else 0
