"""Lays georeferenced tiles on one grid, whatever their CRS and resolution."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from affine import Affine

from dq.errors import InputError
from dq.imagery.grid import Grid, Points, apply
from dq.imagery.image import Image
from dq.imagery.raster_file import RasterFile
from dq.imagery.windows import Box

_MOST_OPEN = 32
_MOST_HELD_PIXELS = 16_000_000  # A small file keeps all its pixels while it is open.
_SAME_GROUND = 0.95  # Intersection over union.


class Mosaic:
    """On the pixel lattice of the finest tile, and cut to a box `around` points in degrees."""

    def __init__(
        self, name: str, files: Sequence[RasterFile], around: Points | None = None
    ) -> None:
        if plain := next((file for file in files if file.grid.crs is None), None):
            raise InputError(
                f"{plain.name} has no coordinates, so it cannot be placed in {name}. "
                "Name one image, or keep only georeferenced tiles there."
            )
        self._files = files
        self._open: dict[RasterFile, None] = {}
        sizes_m2 = np.array([np.prod(np.array(file.grid.pixel_size_m())) for file in files])
        lattice = files[int(np.argmax(sizes_m2 < 1.05 * sizes_m2.min()))].grid
        with np.errstate(invalid="ignore"):
            corners = np.array([file.grid.outline_on(lattice) for file in files])
        points = corners.reshape(-1, 2) if around is None else lattice.from_crs(around)
        low, high = np.floor(points.min(axis=0) + 0.01), np.ceil(points.max(axis=0) - 0.01)
        if not (np.isfinite(np.append(corners, (low, high))).all() and (low < high).all()):
            raise InputError(f"The tiles of {name} fit on no one map. Give those of one place.")
        width, height = (high - low).astype(int).tolist()
        self.grid = Grid(width, height, lattice.transform @ Affine.translation(*low), lattice.crs)
        self._outlines = shapely.STRtree(np.asarray(shapely.polygons(corners - low)))

    def require_one_date(self) -> None:
        """Two images of the same ground would be silently mixed."""
        outlines = self._outlines.geometries
        for one, other in self._outlines.query(outlines, "intersects").T:
            shared = one < other and shapely.intersection(outlines[one], outlines[other]).area
            if shared > _SAME_GROUND * (outlines[one].area + outlines[other].area - shared):
                raise InputError(
                    f"{self._files[one].name} and {self._files[other].name} show the same "
                    "ground. Keep only the tiles of one date in a folder."
                )

    @property
    def tiles(self) -> list[Box]:
        sides = shapely.bounds(self._outlines.geometries).round().astype(int)
        return [Box(*each) for each in sides.tolist()]

    def sample(self, to_mosaic: Affine, width: int, height: int) -> Image:
        image = Image.blank(Grid(width, height, self.grid.transform @ to_mosaic, self.grid.crs))
        view = np.array([[0, 0], [width, 0], [width, height], [0, height]], float)
        for index in np.sort(self._outlines.query(shapely.polygons(apply(to_mosaic, view)))):
            corners = apply(~to_mosaic, shapely.get_coordinates(self._outlines.geometries[index]))
            left, top = np.clip(corners.min(axis=0) - 2, 0, (width, height)).astype(int)
            right, bottom = np.clip(corners.max(axis=0) + 3, 0, (width, height)).astype(int)
            place = np.s_[top:bottom, left:right]
            if image.valid[place].all():
                continue
            file = self._in_use(self._files[index])
            to_file = self.grid.onto(
                file.grid, *to_mosaic @ ((left + right) / 2, (top + bottom) / 2)
            )
            corner = Affine.translation(left, top)
            part = file.sample(to_file @ to_mosaic @ corner, right - left, bottom - top)
            np.copyto(image.pixels[place], part.pixels, where=~image.valid[place][..., None])
            image.valid[place] |= part.valid
        return image

    def _in_use(self, file: RasterFile) -> RasterFile:
        """Closes the files that were read longest ago."""
        self._open.pop(file, None)
        while len(self._open) >= _MOST_OPEN or self._held_pixels > _MOST_HELD_PIXELS:
            oldest = next(iter(self._open))
            oldest.close()
            del self._open[oldest]
        self._open[file] = None
        return file

    @property
    def _held_pixels(self) -> int:
        return sum(math.prod(file.grid.shape) for file in self._open if file.is_small)
