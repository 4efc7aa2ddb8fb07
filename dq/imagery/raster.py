"""One date's image, from whatever it comes as: a file, a URL, a folder of tiles or STAC items."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import shapely
from affine import Affine
from shapely.geometry.base import BaseGeometry

from dq.errors import InputError, option
from dq.imagery.datasets import MAX_PIXELS
from dq.imagery.grid import Grid
from dq.imagery.image import Image
from dq.imagery.listing import list_files
from dq.imagery.mosaic import Mosaic
from dq.imagery.raster_file import RasterFile
from dq.imagery.sources import Source, shown
from dq.imagery.stretch import Levels, Stretch, stretch_alike
from dq.imagery.threads import Lock
from dq.imagery.windows import Box

_STRETCH_SAMPLE_PX = 512, 16  # Along a side: of the image, and at least of each tile.


class Raster:
    """An open image. Threads may share it, and it pickles without its pixels.

    With `any_size`, the caller sees to it that only a part within the limit is read.
    """

    def __init__(
        self, source: Source, bands: Sequence[int] | None = None, *, any_size: bool = False
    ) -> None:
        self.name = shown(source)
        self.path = Path(self.name)
        listing = list_files(source)
        self._files: list[RasterFile] = []
        for address in listing.files:
            self._files.append(RasterFile(address, bands))
            self._rest(self._files[-1], len(listing.files))
        self._ground: RasterFile | Mosaic = self._files[0]
        if len(self._files) > 1 or listing.bounds:
            corners = listing.bounds and shapely.get_coordinates(shapely.box(*listing.bounds))
            self._ground = Mosaic(self.name, self._files, corners)
            if listing.date is None:  # A catalogue dates its tiles, and a folder does not.
                self._ground.require_one_date()
        self.grid = self._ground.grid
        self.date = listing.date or self._files[0].date
        self._unstretched = [file for file in self._files if file.deep]
        self._lock = Lock()
        if not any_size:
            self.require_within_limit()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            for file in self._files:
                file.close()

    @property
    def tiles(self) -> list[Box]:
        """Where each file lies on the grid, which may show only a part of it."""
        if isinstance(self._ground, Mosaic):
            return self._ground.tiles
        return [Box(0, 0, self.grid.width, self.grid.height)]

    @property
    def warnings(self) -> tuple[str, ...]:
        if not self._files[0].lacks_crs:
            return ()
        return (
            f"{self.path.name} has map coordinates but no CRS, so it was read as a plain picture. "
            "Put its .prj file beside it.",
        )

    def sample(self, to_raster: Affine, width: int, height: int) -> Image:
        """An image of the given size, whose pixels `to_raster` places on this raster's grid."""
        with self._lock:
            if self._unstretched:
                levels = self._levels()
                self._stretch(levels.stretch if levels else Stretch(1))
            return self._ground.sample(to_raster, width, height)

    def require_within_limit(self) -> None:
        if math.prod(self.grid.shape) > MAX_PIXELS:
            self.close()
            raise InputError(
                f"{self.name} spans {self.grid.width:,} x {self.grid.height:,} px, past the limit "
                f"of {MAX_PIXELS // 10**6:,} megapixels. Cut it into parts"
                + (f", or assess a smaller area with {option('aoi')}." if self.grid.crs else ".")
            )

    def cut_to(self, ground_px: BaseGeometry) -> None:
        """Shrinks a georeferenced image's grid to the box around some of its ground."""
        points = self.grid.to_crs(shapely.get_coordinates(ground_px.envelope))
        self._ground = Mosaic(self.name, self._files, points)
        self.grid = self._ground.grid

    def stretch_with(self, other: "Raster") -> None:
        """Makes two dates look alike on the ground that they share. 8-bit values stay."""
        if not (self._unstretched or other._unstretched):
            return
        first, second = self._levels(other.grid), other._levels(self.grid)
        if first and second:
            for raster, stretch in zip((self, other), stretch_alike(first, second), strict=True):
                raster._stretch(stretch)

    def _levels(self, within: Grid | None = None) -> Levels | None:
        files, samples = self._unstretched or self._files, []
        whole, least = _STRETCH_SAMPLE_PX
        for file in files:
            samples.append(file.values(max(least, round(whole / math.sqrt(len(files)))), within))
            self._rest(file, len(self._files))
        return Levels.of(samples)

    def _stretch(self, stretch: Stretch) -> None:
        """One stretch for all tiles, so that none differs from its neighbour."""
        while self._unstretched:
            self._unstretched.pop().stretch = stretch

    @staticmethod
    def _rest(file: RasterFile, among: int) -> None:
        """A process may hold only so many files open."""
        if among > 1:
            file.close()


def read_image(source: Source) -> Image:
    """A whole image at its own scale."""
    with Raster(source) as raster:
        return raster.sample(Affine.identity(), raster.grid.width, raster.grid.height)
