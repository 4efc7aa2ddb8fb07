"""Between pixels and polygons."""

from collections.abc import Iterable, Sequence, Sized
from typing import Any

import cv2
import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

from dq.imagery.grid import apply
from dq.imagery.windows import Box

Outlines = NDArray[np.object_]
"""Shapely polygons or multipolygons."""
_Rings = list[NDArray[Any]]
"""A polygon's shell, and then its holes."""


def trace(ids: NDArray[Any], wanted: NDArray[np.intp], place: Box) -> Outlines:
    """The exact outline, holes included, of each of the sorted values `wanted`. None is 0."""
    if not len(wanted):
        return np.empty(0, object)
    rows, columns = pixels_of(ids > 0)
    owners = ids[rows, columns]
    low, high = (np.full((2, wanted[-1] + 1), start) for start in (max(ids.shape), 0))
    for axis, positions in enumerate((columns, rows)):
        np.minimum.at(low[axis], owners, positions)
        np.maximum.at(high[axis], owners, positions + 1)
    boxes = (Box(*sides) for sides in np.vstack([low, high]).T[wanted].tolist())
    return _outlines(
        _polygons(ids[box.slices] == value, place.left + box.left, place.top + box.top)
        for value, box in zip(wanted, boxes, strict=True)
    )


def trace_mask(mask: NDArray[np.bool_], place: Box) -> Outlines:
    """The polygons that cover a mask."""
    if mask.all():
        return np.array([rectangle(place)])
    if not mask.any():
        return np.empty(0, object)
    polygons = _polygons(mask, place.left, place.top)
    parts: Outlines = shapely.get_parts(_outlines([polygon] for polygon in polygons))
    return parts


def pixels_of(mask: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """`np.nonzero`, several times as fast."""
    places = np.flatnonzero(mask)
    rows = places // mask.shape[1]
    return rows, places - rows * mask.shape[1]


def _polygons(mask: NDArray[np.bool_], left: int, top: int) -> list[_Rings]:
    """OpenCV follows pixels' centres. Those of their quarters round to the pixels' corners."""
    quartered = np.multiply(mask, 0x0101, dtype=np.uint16, order="C").view(np.uint8).repeat(2, 0)
    offset = 2 * left + 1, 2 * top + 1
    rings, tree = cv2.findContours(
        quartered, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=offset
    )
    polygons: dict[int, _Rings] = {}
    for index, (ring, shell) in enumerate(zip(rings, tree[0, :, 3].tolist(), strict=True)):
        polygons.setdefault(index if shell < 0 else shell, []).append(ring[:, 0] // 2)
    return list(polygons.values())


def _outlines(each: Iterable[list[_Rings]]) -> Outlines:
    shapes = list(each)
    polygons = [polygon for shape in shapes for polygon in shape]
    rings = [ring for polygon in polygons for ring in polygon]

    def owners(groups: Sequence[Sized]) -> NDArray[np.intp]:
        return np.repeat(np.arange(len(groups)), list(map(len, groups)))

    closed = shapely.linearrings(np.concatenate(rings), indices=owners(rings))
    closed = np.asarray(shapely.remove_repeated_points(closed))
    parts = np.asarray(shapely.polygons(closed, indices=owners(polygons)))
    outlines = np.asarray(shapely.multipolygons(parts, indices=owners(shapes)), object)
    single = shapely.get_num_geometries(outlines) == 1
    outlines[single] = shapely.get_geometry(outlines[single], 0)
    # Where pixels meet only at a corner, a ring touches itself.
    pinched = ~shapely.is_valid(outlines)
    outlines[pinched] = shapely.make_valid(outlines[pinched], method="structure")
    return outlines


def rectangle(box: Box) -> shapely.Polygon:
    return shapely.box(box.left, box.top, box.right, box.bottom)


def moved(outlines: Outlines, transform: Affine) -> Outlines:
    if transform.is_identity:
        return outlines
    return shapely.transform(outlines, lambda points: apply(transform, points))
