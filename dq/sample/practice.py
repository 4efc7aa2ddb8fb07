"""The synthetic town as an analyst would get a real one: two GeoTIFFs and a file of districts."""

import json
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from rasterio.io import MemoryFile
from shapely.geometry import mapping

from dq.imagery.grid import Grid
from dq.sample.town import Town, write_file

# Farmland in western Kansas, so that the made-up disaster is laid on no real town.
_CRS, _CORNER_M = "EPSG:32614", (300_000, 4_290_000)
_QUARTERS = {"Northwest": (0, 0), "Northeast": (1, 0), "Southwest": (0, 1), "Southeast": (1, 1)}


def save_practice_files(town: Town, folder: Path) -> None:
    """Write the files that docs/tutorial.md works on."""
    height, width = town.grades.shape
    transform = Affine.translation(*_CORNER_M) @ Affine.scale(town.gsd_m, -town.gsd_m)
    for date, pixels in (("before", town.before), ("after", town.after)):
        with MemoryFile() as memory:
            with memory.open("GTiff", width, height, 3, _CRS, transform, "uint8") as file:
                file.write(np.moveaxis(pixels, 2, 0))
            write_file(folder / f"synthetic_{date}.tif", memory.read())
    grid, features = Grid(width, height, transform, _CRS), []
    for name, (x, y) in _QUARTERS.items():
        square = shapely.box(x, y, x + 1, y + 1)
        outline = shapely.transform(square, lambda halves: grid.to_crs(halves * grid.centre))
        features.append(
            {"type": "Feature", "geometry": mapping(outline), "properties": {"name": name}}
        )
    districts = {"type": "FeatureCollection", "features": features}
    write_file(folder / "synthetic_districts.geojson", json.dumps(districts).encode())
