"""A coloured height field, the brushes that paint it, and the satellite that photographs it."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from shapely import Polygon, get_coordinates
from shapely.geometry.base import BaseGeometry

GSD_M = 0.5
Array = NDArray[Any]
Window = tuple[slice, slice]
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Surface:
    """The ground and all that stands on it, before any light falls."""

    colour: NDArray[np.uint8]
    height_px: Array
    slope: Array
    """Rise per pixel along x and y. Kept apart from the height so that walls do not shade eaves."""


def noise(rng: Generator, shape: tuple[int, ...], *grains_px: float) -> Array:
    """Smooth noise of about unit variance, with features of each given size."""
    height, width = shape[:2]
    total = np.zeros((height, width), np.float32)
    for grain in grains_px:
        coarse = rng.standard_normal((int(height / grain) + 2, int(width / grain) + 2), np.float32)
        fine = cv2.resize(coarse, None, fx=grain, fy=grain, interpolation=cv2.INTER_CUBIC)
        total += fine[:height, :width]
    return total * float(1.15 / np.sqrt(len(grains_px)))


def blur(image: Array, sigma_px: float) -> Array:
    return cv2.GaussianBlur(image.astype(np.float32, copy=False), (0, 0), sigma_px)


def blend(image: Array, colour: ArrayLike, opacity: Array) -> None:
    """Lay one colour, or a picture, over `image` in place."""
    over = np.empty_like(image)
    over[:] = np.clip(np.asarray(colour), 0, 255)
    weight = np.clip(opacity, 0, 1).astype(np.float32, copy=False)
    image[:] = cv2.blendLinear(over, image, weight, 1 - weight)


def paint(image: Array, shape: BaseGeometry, colour: ArrayLike, width_px: int = 1) -> None:
    """Fill a polygon, or stroke a line."""
    points = [_fixed_point(get_coordinates(shape))]
    ink = np.asarray(colour, float).tolist()
    if isinstance(shape, Polygon):
        cv2.fillPoly(image, points, ink, cv2.LINE_AA, _SUBPIXEL_BITS)
    else:
        cv2.polylines(image, points, False, ink, width_px, cv2.LINE_AA, _SUBPIXEL_BITS)


def scatter(image: Array, starts: Array, reach: Array, colours: Array, width_px: int = 1) -> None:
    """Draw many short strokes, each from a start to that start plus its reach."""
    ends = _fixed_point(np.stack([starts, starts + reach], axis=1)).tolist()
    for (start, end), ink in zip(ends, colours.tolist(), strict=True):
        cv2.line(image, start, end, ink, width_px, cv2.LINE_AA, _SUBPIXEL_BITS)


def around(outline: Polygon, shape: tuple[int, ...], margin_px: int) -> tuple[Window, Array, Array]:
    """The part of an image around an outline, and the x and y of its pixels' centres."""
    left, top, right, bottom = (int(edge) for edge in outline.bounds)
    window = (
        slice(max(top - margin_px, 0), min(bottom + margin_px + 1, shape[0])),
        slice(max(left - margin_px, 0), min(right + margin_px + 1, shape[1])),
    )
    y, x = np.mgrid[window] + 0.5
    return window, x, y


def photograph(surface: Surface, rng: Generator, azimuth: float, elevation: float) -> Array:
    """Light the surface and see it through haze and a soft, noisy sensor. Angles are radians."""
    sun_x, sun_y, rise = float(np.sin(azimuth)), float(-np.cos(azimuth)), float(np.tan(elevation))
    height = surface.height_px
    horizon = np.zeros_like(height)
    for step in (1, 2, 3, 4, 5, 6, 8, 10):
        shift = np.array([[1, 0, -sun_x * step], [0, 1, -sun_y * step]])
        sunward = cv2.warpAffine(height, shift, height.shape[::-1], flags=cv2.INTER_NEAREST)
        np.maximum(horizon, sunward - step * rise, out=horizon)
    lit = np.clip(1 - (horizon - height) / 1.5, 0, 1)
    along_x, along_y = surface.slope[..., 0], surface.slope[..., 1]
    facing = (1 - (along_x * sun_x + along_y * sun_y) / rise) / np.sqrt(1 + along_x**2 + along_y**2)
    sky = 1 - np.clip((blur(height, 2.5) - height) * 0.07, 0, 0.4)
    light = (0.3 + 0.7 * lit * np.maximum(facing, 0)) * sky

    image = blur(surface.colour * light[..., None], 0.58)
    # Satellites record brightness finely and colour coarsely, then merge the two.
    coarse = blur(image, 1.3)
    detail = np.asarray(cv2.cvtColor(image - coarse, cv2.COLOR_RGB2GRAY), np.float32) * 1.15
    detail += 1.3 * rng.standard_normal(height.shape, np.float32)
    gain = rng.uniform(0.9, 0.97) + rng.normal(0, 0.012, 3)
    haze = rng.uniform(7, 11)
    image = (coarse + detail[..., None]) * gain.astype(np.float32) + haze
    return np.asarray(image.clip(0, 255), np.uint8)


def _fixed_point(points: Array) -> Array:
    # OpenCV counts from a pixel's centre, and footprints from its corner.
    return np.asarray(np.rint((points - 0.5) * 2**_SUBPIXEL_BITS), np.int32)
