"""Pictures of a scene for readers, of one size however large the scene is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import cv2
import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

from dq.buildings.inventory import Buildings
from dq.grades import Grade
from dq.imagery.pair import Pair
from dq.imagery.windows import Box
from dq.pipeline.reading import ahead

LONGEST_SIDE_PX = 1600
_CLOSE_UPS = 8
CLOSE_UP_PX = 192
_LEAST_CLOSE_UP_M = 40


@dataclass(frozen=True, eq=False)
class Preview:
    """All on one grid, with *after* aligned. Ground that was not imaged is black."""

    before: NDArray[np.uint8]
    after: NDArray[np.uint8]
    intact_before: NDArray[np.bool_]
    """The segmenter's mask."""
    intact_after: NDArray[np.bool_]

    @classmethod
    def blank(cls, box: Box) -> Self:
        shape = box.height, box.width
        pictures = np.zeros((2, *shape, 3), np.uint8)
        masks = np.zeros((2, *shape), bool)
        return cls(pictures[0], pictures[1], masks[0], masks[1])

    @property
    def layers(self) -> tuple[NDArray[Any], ...]:
        return self.before, self.after, self.intact_before, self.intact_after

    def paste(self, part: "Preview", place: Box) -> None:
        for layer, piece in zip(self.layers, part.layers, strict=True):
            layer[place.slices] = piece


def on_preview(box: Box, extent: Box) -> Box:
    """Where a box of the working grid lies in its preview."""
    longest = max(extent.width, extent.height)
    x, y = (
        max(1, round(side * min(1, LONGEST_SIDE_PX / longest))) / side
        for side in (extent.width, extent.height)
    )
    left, top, right, bottom = np.round(np.multiply(box.sides, [x, y, x, y])).astype(int).tolist()
    return Box(left, top, right, bottom)


def shrunk(layer: NDArray[Any], place: Box) -> NDArray[Any]:
    """A picture or a mask at the size of `place`."""
    if not (place.width and place.height):
        return layer[: place.height, : place.width].copy()
    size = place.width, place.height
    if layer.dtype == bool:
        return cv2.resize(layer.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
    # OpenCV halves several times as fast as it shrinks by any other factor.
    while all(
        side % 2 == 0 and side >= 2 * end
        for side, end in zip(layer.shape, size[::-1], strict=False)
    ):
        layer = cv2.resize(layer, None, None, 0.5, 0.5, cv2.INTER_AREA)
    return cv2.resize(layer, size, interpolation=cv2.INTER_AREA)


@dataclass(frozen=True, eq=False)
class CloseUp:
    """One building on both dates, in full detail."""

    building_id: int
    to_before: Affine
    """The pictures' pixels to BEFORE's."""
    before: NDArray[np.uint8]
    after: NDArray[np.uint8]

    @classmethod
    def of(cls, pair: Pair, buildings: Buildings, building_id: int) -> Self:
        to_before = close_up_frame(buildings.outlines[building_id - 1], pair.pixel_m)
        before, after = pair.sample(to_before, CLOSE_UP_PX, CLOSE_UP_PX)
        return cls(building_id, to_before, before.shown, after.shown)


def worst_ids(buildings: Buildings) -> list[int]:
    """The worst grade first. Within it, those that a user saw, and then the large and sure ones."""
    damaged = np.flatnonzero(buildings.assessed & (buildings.grades != Grade.NO_DAMAGE))
    keys = buildings.areas_px * buildings.confidence**4, buildings.by_user, buildings.grades
    order = np.lexsort([key[damaged] for key in keys])[::-1]
    return [int(row) + 1 for row in damaged[order[:_CLOSE_UPS]]]


def close_ups(pair: Pair, buildings: Buildings, ids: Sequence[int]) -> tuple[CloseUp, ...]:
    return tuple(ahead(partial(CloseUp.of, pair, buildings), ids, threads=2))


def close_up_frame(outline: shapely.Geometry, pixel_m: tuple[float, float]) -> Affine:
    left, top, right, bottom = shapely.bounds(outline)
    x_m, y_m = pixel_m
    side_m = max(_LEAST_CLOSE_UP_M, 1.5 * (right - left) * x_m, 1.5 * (bottom - top) * y_m)
    return (
        Affine.translation((left + right) / 2, (top + bottom) / 2)
        @ Affine.scale(side_m / x_m / CLOSE_UP_PX, side_m / y_m / CLOSE_UP_PX)
        @ Affine.translation(-CLOSE_UP_PX / 2, -CLOSE_UP_PX / 2)
    )
