"""Two dates on one working grid: BEFORE's own, rescaled to what the networks expect."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import shapely
from affine import Affine
from shapely.geometry.base import BaseGeometry

from dq.errors import InputError
from dq.imagery.alignment import Alignment
from dq.imagery.bands import count_colours
from dq.imagery.datasets import MAX_PIXELS, open_dataset
from dq.imagery.grid import Grid
from dq.imagery.image import Image
from dq.imagery.listing import list_files
from dq.imagery.raster import Raster
from dq.imagery.sources import Source, shown
from dq.imagery.windows import Box

COARSEST_GSD_M = 2.0
_MOST_M2 = MAX_PIXELS * 0.5**2
_CONTEXT_PX = 512  # Around an area of interest, for the grader.
_SAME_SCALE = 0.03  # Resampling by less would blur the image for nothing.


@dataclass(frozen=True)
class Pair:
    """`pixel_m` is the width and height of BEFORE's pixels, known or supposed."""

    before: Raster
    after: Raster
    alignment: Alignment
    pixel_m: tuple[float, float]
    working_gsd_m: float

    def __post_init__(self) -> None:
        if self.extent.width * self.extent.height > MAX_PIXELS:
            limit_km2 = MAX_PIXELS * self.working_gsd_m**2 / 1e6
            raise InputError(
                f"{self.before.name} covers more than the limit of {limit_km2:,.0f} km2. "
                "Cut it into parts."
            )

    @property
    def after_only(self) -> bool:
        """Then the one image stands for both dates, and gives the grid."""
        return self.before is self.after

    @property
    def extent(self) -> Box:
        """The whole working grid."""
        grid, zooms = self.before.grid, [side / self.working_gsd_m for side in self.pixel_m]
        x, y = (1 if abs(zoom - 1) < _SAME_SCALE else zoom for zoom in zooms)
        return Box(0, 0, max(1, round(grid.width * x)), max(1, round(grid.height * y)))

    @property
    def to_before(self) -> Affine:
        """Working pixels to BEFORE's."""
        grid, extent = self.before.grid, self.extent
        return Affine.scale(grid.width / extent.width, grid.height / extent.height)

    def read(self, box: Box) -> tuple[Image, Image]:
        corner = Affine.translation(box.left, box.top)
        return self.sample(self.to_before @ corner, box.width, box.height)

    def sample(self, to_before: Affine, width: int, height: int) -> tuple[Image, Image]:
        """Both dates' view of the ground that `to_before` picks from BEFORE."""
        view = to_before, width, height
        first = self.before.sample(*view)
        return first, first if self.after_only else self.alignment.sample(self.after, *view)

    def sample_before(self, to_working: Affine, width: int, height: int) -> Image:
        return self.before.sample(self.to_before @ to_working, width, height)

    def sample_after(self, to_working: Affine, width: int, height: int) -> Image:
        return self.alignment.sample(self.after, self.to_before @ to_working, width, height)


@contextmanager
def open_dates(
    before: Source,
    after: Source,
    bands: Sequence[int] | None = None,
    aoi: Callable[[Grid], BaseGeometry] | None = None,
) -> Iterator[tuple[Raster, Raster]]:
    """Where one date has more than three bands and the other has not, `bands` are the first's.

    A BEFORE past the limits is cut to the ground asked for: the `aoi`, or else AFTER's.
    """
    chosen = [bands, bands]
    if bands and any(many := [_has_many_bands(before), _has_many_bands(after)]):
        chosen = [bands if has_many else None for has_many in many]
    with (
        Raster(before, chosen[0], any_size=True) as first,
        Raster(after, chosen[1], any_size=True) as second,
    ):
        grid = first.grid
        if not (grid.crs and second.grid.crs):
            second.require_within_limit()
        elif _is_vast(grid):
            outline = shapely.MultiPoint(np.nan_to_num(second.grid.outline_on(grid)))
            asked = aoi(grid).envelope.buffer(_CONTEXT_PX) if aoi else outline
            if (ground := asked.envelope & shapely.box(0, 0, grid.width, grid.height)).area:
                first.cut_to(ground)
        first.require_within_limit()
        first.stretch_with(second)
        yield first, second


def _has_many_bands(source: Source) -> bool:
    file = list_files(source).files[0]
    with open_dataset(file) as dataset:
        return count_colours(dataset, shown(file)) > 3


def _is_vast(grid: Grid) -> bool:
    pixels = grid.width * grid.height
    return pixels > MAX_PIXELS or pixels * math.prod(grid.pixel_size_m() or ()) > _MOST_M2


def mean_gsd_m(pixel_m: tuple[float, float]) -> float:
    return math.sqrt(pixel_m[0] * pixel_m[1])


def after_gsd_m(alignment: Alignment, before_gsd_m: float) -> float:
    """AFTER's scale, as its fit over BEFORE gives it."""
    return before_gsd_m / math.sqrt(np.abs(alignment.near(*alignment.before.centre[0]).determinant))


def require_fine(name: str, gsd_m: float | None) -> None:
    # As it is printed: 2 m on a map grid is a little more or less on the ground.
    if gsd_m is not None and round(gsd_m, 1) > COARSEST_GSD_M:
        raise InputError(
            f"{name} has pixels of {gsd_m:,.1f} m, too coarse to grade buildings. "
            f"Use imagery of {COARSEST_GSD_M:g} m or finer, or rank the area with dq scan."
        )
