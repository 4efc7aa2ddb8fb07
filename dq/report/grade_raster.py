"""`damage.tif`: a Cloud Optimized GeoTIFF with a palette, on BEFORE's grid."""

import warnings
from pathlib import Path

import rasterio
import rasterio.shutil
from rasterio.errors import NotGeoreferencedWarning
from rasterio.windows import Window

from dq.grades import COLOURS, NO_BUILDING
from dq.imagery.windows import Box
from dq.pipeline.findings import Findings

_BLOCK_PX = 512


def write_grade_raster(findings: Findings, path: Path) -> None:
    grid = findings.grid
    place = {"crs": grid.crs, "transform": grid.transform} if grid.crs else {}
    blocks = {"tiled": True, "blockxsize": _BLOCK_PX, "blockysize": _BLOCK_PX}
    palette = {int(grade): tuple(bytes.fromhex(colour[1:])) for grade, colour in COLOURS.items()}
    # GDAL makes a COG only as a copy, and rasterio would hold all of the original uncompressed.
    # Neither is written to disk, where GDAL may pass over a lack of space in silence.
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        rasterio.Env(GDAL_CACHEMAX=64 * 2**20, COG_TMP_COMPRESSION="packbits"),
        rasterio.MemoryFile() as plain,
        rasterio.MemoryFile() as cog,
    ):
        shape = {"width": grid.width, "height": grid.height, "count": 1, "dtype": "uint8"}
        with plain.open("GTiff", compress="packbits", **shape, **blocks, **place) as file:
            file.write_colormap(1, {NO_BUILDING: (255, 255, 255), **palette})
            file.set_band_description(
                1, "0 no building, 1 no damage, 2 minor, 3 major, 4 destroyed, 255 not assessed"
            )
            for box in Box(0, 0, grid.width, grid.height).cut(4 * _BLOCK_PX):
                window = Window(box.left, box.top, box.width, box.height)
                file.write(findings.grade_map(box), 1, window=window)
        rasterio.shutil.copy(
            plain.name, cog.name, driver="COG", compress="deflate", level=1, resampling="nearest"
        )
        path.write_bytes(cog.read())
