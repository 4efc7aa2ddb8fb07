"""A grid of pixels, and where it lies on the Earth."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from pyproj import Geod, Transformer

WGS84 = "EPSG:4326"
_EARTH = Geod(ellps="WGS84")

Points = NDArray[np.float64]
"""(N, 2), x then y. In pixels, (0, 0) is the outer corner of the first one."""
Bounds = tuple[float, float, float, float]
"""The least x and y, then the greatest."""


@dataclass(frozen=True)
class Grid:
    """`transform` takes pixels to coordinates in `crs`. A plain picture has no `crs`."""

    width: int
    height: int
    transform: Affine = Affine.identity()  # noqa: RUF009 (immutable)
    crs: str | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def centre(self) -> Points:
        return np.array([[self.width / 2, self.height / 2]])

    def to_crs(self, points_px: Points, crs: str = WGS84) -> Points:
        assert self.crs is not None
        return reproject(apply(self.transform, points_px), self.crs, crs)

    def from_crs(self, points: Points, crs: str = WGS84) -> Points:
        assert self.crs is not None
        return apply(~self.transform, reproject(points, crs, self.crs))

    def outline_on(self, other: "Grid") -> Points:
        """This grid's four corners, in the pixels of another."""
        assert other.crs is not None
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float) * [self.width, self.height]
        return other.from_crs(self.to_crs(corners, other.crs), other.crs)

    def onto(self, other: "Grid", x: float, y: float) -> Affine:
        """Pixels near (x, y) to another grid's. Over a window it errs by centimetres."""
        assert other.crs is not None
        if self.crs == other.crs:
            same_crs: Affine = ~other.transform @ self.transform
            return same_crs
        points = np.array([[x, y], [x + 1, y], [x, y + 1]])
        with np.errstate(invalid="ignore"):
            placed = other.from_crs(self.to_crs(points, other.crs), other.crs)
        if not np.isfinite(placed).all():  # Outside the area that the other projection covers.
            return Affine.translation(-1e12, -1e12)
        (a, d), (b, e) = placed[1:] - placed[0]
        return Affine(a, b, placed[0, 0], d, e, placed[0, 1]) @ Affine.translation(-x, -y)

    def pixel_size_m(self) -> tuple[float, float] | None:
        """A central pixel's width and height in true metres, whatever the projection's units."""
        if self.crs is None:
            return None
        centre, right, below = self.to_crs(self.centre + np.array([[0, 0], [1, 0], [0, 1]]))
        return float(_EARTH.inv(*centre, *right)[2]), float(_EARTH.inv(*centre, *below)[2])


def apply(transform: Affine, points: Points) -> Points:
    matrix = to_matrix(transform)
    return np.asarray(points @ matrix[:, :2].T + matrix[:, 2])


def to_matrix(transform: Affine) -> NDArray[np.float64]:
    return np.array(
        [[transform.a, transform.b, transform.c], [transform.d, transform.e, transform.f]]
    )


def reproject(points: Points, source: str, target: str) -> Points:
    if source == target:
        return points
    return np.column_stack(_transformer(source, target).transform(*points.T))


def distance_m(first: Grid, second: Grid) -> float:
    """Between the centres of two georeferenced grids."""
    return float(_EARTH.inv(*first.to_crs(first.centre)[0], *second.to_crs(second.centre)[0])[2])


def square_around(longitude: float, latitude: float, radius_m: float) -> Bounds:
    """In degrees."""
    x, y, _ = _EARTH.fwd([longitude] * 4, [latitude] * 4, [270, 180, 90, 0], [radius_m] * 4)
    return x[0], y[1], x[2], y[3]


@cache
def _transformer(source: str, target: str) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)
