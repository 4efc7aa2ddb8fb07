"""A scene from above, as SVG paths in the pixels of its preview."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

from dq.buildings.tracing import Outlines, moved
from dq.grades import Grade
from dq.loss.borders import borders_around
from dq.pipeline.findings import Findings
from dq.pipeline.preview import CloseUp, worst_ids
from dq.report.layers import SMOOTHING_M
from dq.report.wording import length

_SMOOTHING_PX = 1
_MARGIN = 0.05
_LABEL_SIZE = 0.16, 0.035  # Of the view's longer side.
_LOCATOR_DEGREES = 5


@dataclass(frozen=True)
class ScaleBar:
    label: str
    share: float
    """Of the picture's width."""


@dataclass(frozen=True)
class Whereabouts:
    lon: float
    lat: float
    north_degrees: float
    """Clockwise from the top of the picture."""
    west: float
    south: float
    east: float
    north: float

    @property
    def borders(self) -> str:
        """Coasts and borders in a square from -100 to 100, with the scene at its centre."""
        edges = borders_around(self.lon, self.lat, 1.2 * _LOCATOR_DEGREES)
        edges = np.round(edges * [1, -1, 1, -1] * 100 / _LOCATOR_DEGREES).astype(int)
        edges = edges[(edges[:, :2] != edges[:, 2:]).any(axis=1)]
        return "".join(f"M{x0} {y0} {x1} {y1}" for x0, y0, x1, y1 in edges.tolist())


@dataclass(frozen=True)
class DamageMap:
    findings: Findings

    @property
    def width(self) -> int:
        return int(self.findings.preview.after.shape[1])

    @property
    def height(self) -> int:
        return int(self.findings.preview.after.shape[0])

    @cached_property
    def view(self) -> tuple[float, float, float, float]:
        """The left, top, width and height of the ground that was asked for, with a margin."""
        asked, size = self.findings.asked, np.array([self.width, self.height])
        if asked is None or not len(asked):
            return 0, 0, self.width, self.height
        low, high = shapely.total_bounds(moved(asked, self._to_preview)).reshape(2, 2)
        margin = _MARGIN * max(high - low)
        low, high = np.maximum(low - margin, 0), np.minimum(high + margin, size)
        left, top, width, height = np.round([*low, *(high - low)], 2).tolist()
        return left, top, width, height

    def district(self, row: int) -> str:
        assert self.findings.districts
        return _path(moved(self.findings.districts.outlines[[row]], self._to_preview))

    def district_labels(self, names: Iterable[str]) -> Iterator[tuple[str, float, float]]:
        """A place for each name, inside its district and the view, unless another is too near."""
        districts, (left, top, width, height) = self.findings.districts, self.view
        assert districts
        outlines = dict(zip(districts.names, districts.outlines, strict=True))
        view, taken = (
            shapely.box(left, top, left + width, top + height),
            list[tuple[float, float]](),
        )
        for name in filter(outlines.get, names):
            if inside := (moved(np.array([outlines[name]]), self._to_preview)[0] & view):
                x, y = shapely.get_coordinates(inside.point_on_surface())[0].round(1).tolist()
                apart = np.abs(np.reshape(taken, (-1, 2)) - (x, y)) / max(width, height)
                if (apart > _LABEL_SIZE).any(axis=1).all():
                    taken.append((x, y))
                    yield name, x, y

    @property
    def unseen(self) -> str:
        return _path(moved(self.findings.unseen, self._to_preview))

    @property
    def water(self) -> str:
        water = self.findings.water
        return "" if water is None else _path(moved(water, self._to_preview))

    def graded(self, grade: Grade) -> str:
        buildings = self.findings.buildings
        return _path(moved(buildings.outlines[buildings.grades == grade], self._to_preview))

    def outline(self, building_id: int, close_up: CloseUp) -> str:
        """One building, in the pixels of its close-up."""
        transform = ~close_up.to_before
        outline = self.findings.buildings.outlines[[building_id - 1]]
        return _path(moved(smoothed(outline, SMOOTHING_M / self.findings.scale.gsd_m), transform))

    @property
    def worst_ids(self) -> list[int]:
        return worst_ids(self.findings.buildings)

    def pin(self, building_id: int) -> tuple[float, float]:
        """A point inside a building, as shares of the view."""
        inside = shapely.point_on_surface(self.findings.buildings.outlines[building_id - 1])
        (x, y), (left, top, width, height) = self._to_preview @ (inside.x, inside.y), self.view
        return (x - left) / width, (y - top) / height

    @property
    def scale_bar(self) -> ScaleBar | None:
        """A round length of at most a quarter of the width; None where the scale is a guess."""
        if not self.findings.scale.known:
            return None
        width_m = self.view[2] / self._to_preview.a * self.findings.scale.pixel_m[0]
        power = 10 ** math.floor(math.log10(width_m / 4))
        length_m = max(step * power for step in (1, 2, 5) if step * power <= width_m / 4)
        return ScaleBar(length(length_m), length_m / width_m)

    @property
    def whereabouts(self) -> Whereabouts | None:
        grid = self.findings.grid
        if grid.crs is None:
            return None
        lon, lat = grid.to_crs(grid.centre)[0].tolist()
        step = grid.from_crs(np.array([[lon, lat + 1e-4]]))[0] - grid.centre[0]
        right, down = step * self.findings.scale.pixel_m
        corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], float) * (grid.width, grid.height)
        offsets = (grid.to_crs(corners) - (lon, lat) + 180) % 360 - 180
        bounds = np.concatenate([offsets.min(axis=0), offsets.max(axis=0)])
        bounds = (bounds + np.tile([lon, lat], 2) + 180) % 360 - 180
        return Whereabouts(lon, lat, math.degrees(math.atan2(right, -down)), *bounds.tolist())

    @property
    def _to_preview(self) -> Affine:
        grid = self.findings.grid
        return Affine.scale(self.width / grid.width, self.height / grid.height)


def smoothed(outlines: Outlines, tolerance: float) -> Outlines:
    smooth: NDArray[np.object_] = shapely.simplify(outlines, tolerance, preserve_topology=False)
    specks = shapely.is_empty(smooth)
    smooth[specks] = shapely.envelope(outlines[specks])
    return smooth


def _path(outlines: Outlines) -> str:
    rings = shapely.get_rings(shapely.get_parts(smoothed(outlines, _SMOOTHING_PX)))
    numbers = [f"{x:g}" for x in shapely.get_coordinates(rings).round(1).ravel().tolist()]
    ends = np.cumsum([0, *(2 * shapely.get_num_coordinates(rings))]).tolist()
    return "".join(f"M{' '.join(numbers[start : end - 2])}Z" for start, end in pairwise(ends))
