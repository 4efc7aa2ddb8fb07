"""Ranks a wide *after* image by the screener alone."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

from dq.buildings.tracing import moved, rectangle
from dq.errors import InputError
from dq.imagery.datasets import MAX_PIXELS
from dq.imagery.grid import Grid
from dq.imagery.image import Image
from dq.imagery.raster import Raster
from dq.imagery.sources import Source
from dq.imagery.windows import Box
from dq.models.runtime import Runner
from dq.pipeline.findings import Input
from dq.pipeline.options import Options, Progress
from dq.pipeline.preview import on_preview, shrunk
from dq.pipeline.reading import ahead, gpu_call, on_gpu
from dq.pipeline.scale import Scale, stated_scale
from dq.pipeline.screening import Cells, screen

_CELLS_AT_ONCE = 6  # Along each side.
_SUPPOSED_GSD_M = 1.0
_MEASURED_GSD_M = 5.5  # The screener's accuracy holds to 5 m; see docs/accuracy.md.


@dataclass(frozen=True, eq=False)
class Sweep:
    image: Input
    grid: Grid
    scale: Scale
    cells: Cells
    picture: NDArray[np.uint8]
    """The whole image, shrunk."""
    warnings: tuple[str, ...]


def sweep(
    source: Source, screener: Runner, options: Options, progress: Progress | None = None
) -> Sweep:
    with Raster(source, options.bands) as raster:
        grid, gsd_m = raster.grid, screener.settings.gsd_m
        scale = stated_scale(raster, options.gsd_m) or Scale(
            (_SUPPOSED_GSD_M, _SUPPOSED_GSD_M),
            known=False,
            warning=f"The picture carries no scale, so it was taken as {_SUPPOSED_GSD_M:g} m per "
            "pixel. The ranking is surer with the true pixel size.",
        )
        width, height = (
            max(1, round(length * side_m / gsd_m))
            for length, side_m in zip((grid.width, grid.height), scale.pixel_m, strict=True)
        )
        if width * height > MAX_PIXELS:
            raise InputError(
                f"{raster.name} covers more than the limit of {MAX_PIXELS * gsd_m**2 / 1e6:,.0f} "
                "km2. Cut it into parts."
            )
        extent = Box(0, 0, width, height)
        to_raster = Affine.scale(grid.width / width, grid.height / height)
        frame = on_preview(extent, extent)
        picture = np.zeros((frame.height, frame.width, 3), np.uint8)
        areas = extent.cut(_CELLS_AT_ONCE * screener.settings.window_px)
        boxes: list[shapely.Polygon] = []
        chances = []
        if gpu_call.get():  # So that a damaged file is found before a GPU is booked for it.
            raster.sample(Affine.scale(grid.width / 64, grid.height / 64), 64, 64)
        look = partial(_screened, raster, to_raster, extent, areas, screener)
        for done, (place, pixels, cells, found) in enumerate(on_gpu(look, len(areas)), 1):
            picture[place.slices] = pixels
            boxes += map(rectangle, cells)
            chances.append(found)
            if progress:
                progress(done, len(areas))
        warnings = [scale.warning] if scale.warning else []
        if scale.gsd_m > _MEASURED_GSD_M:
            warnings.append(
                f"At {scale.gsd_m:.0f} m per pixel the screener cannot see buildings, and its "
                "ranking is only a hint."
            )
        heat = Cells(moved(np.array(boxes), to_raster), np.concatenate(chances))
        return Sweep(Input.of(raster), grid, scale, heat, picture, tuple(warnings))


def _screened(
    raster: Raster, to_raster: Affine, extent: Box, areas: list[Box], screener: Runner
) -> Iterable[tuple[Box, NDArray[np.uint8], list[Box], NDArray[np.float64]]]:
    """Each area's place and pixels on the preview, and its cells with their chances."""

    def read(area: Box) -> Image:
        view = to_raster @ Affine.translation(area.left, area.top)
        return raster.sample(view, area.width, area.height)

    with closing(ahead(read, areas)) as images:
        for area, image in zip(areas, images, strict=True):
            place = on_preview(area, extent)
            cells, chances = screen(image, area, screener.settings.gsd_m, screener)
            yield place, shrunk(image.shown, place), cells, chances
