"""Synthetic inputs of any size. They are for timing, and show no accuracy."""

import csv
import itertools
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import rasterio
import shapely
from affine import Affine
from rasterio.windows import Window

from dq import Assessment
from dq.buildings.inventory import Buildings
from dq.grades import GRADES
from dq.imagery.grid import Grid
from dq.report.layers import Layer
from dq.sample import draw_town

_TOWNS = 4


@cache
def _town(index: int, side_px: int) -> tuple[np.ndarray, ...]:
    town = draw_town(100 + index)
    size = (side_px, side_px)
    return tuple(
        cv2.resize(date, size, interpolation=cv2.INTER_AREA) for date in (town.before, town.after)
    )


def city(
    folder: Path, across: int, down: int, town_px: int = 1024, gsd_m: float = 0.5
) -> tuple[Path, Path]:
    """A GeoTIFF pair of turned and mirrored towns. Smaller towns make a denser city."""
    paths = tuple(folder / f"{across}x{down}x{town_px}_{d}.tif" for d in ("before", "after"))
    layout = {"width": across * town_px, "height": down * town_px, "count": 3, "dtype": "uint8"}
    utm = {"crs": "EPSG:32615", "transform": Affine(gsd_m, 0, 360_000, 0, -gsd_m, 4_100_000)}
    for date, path in enumerate(paths):
        rng = np.random.default_rng(0)
        with rasterio.open(path, "w", tiled=True, compress="zstd", **layout, **utm) as raster:
            for column, row in itertools.product(range(across), range(down)):
                pixels = _town(int(rng.integers(_TOWNS)), town_px)[date]
                pixels = np.rot90(pixels, rng.integers(4))[:: rng.choice([-1, 1])]
                place = Window(column * town_px, row * town_px, town_px, town_px)
                raster.write(pixels.transpose(2, 0, 1), window=place)
    return paths


def pairs_table(folder: Path, pair: tuple[Path, Path], rows: int) -> Path:
    lines = [("name", "before", "after"), *((f"town-{row}", *pair) for row in range(rows))]
    return _write(folder / f"pairs_{rows}.csv", lines)


def events_table(folder: Path, rows: int) -> Path:
    rng = np.random.default_rng(0)
    deaths = np.ceil(rng.lognormal(3, 2, rows)).astype(int)
    loss_usd = (deaths * rng.lognormal(14, 2, rows)).round()
    events = zip(rng.integers(2000, 2020, rows), deaths, loss_usd, strict=True)
    return _write(folder / f"events_{rows}.csv", [("year", "deaths", "loss_usd"), *events])


def _write(path: Path, lines: list[tuple[object, ...]]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(lines)
    return path


def crowded(small: Assessment, buildings: int) -> Assessment:
    """A city of `small`'s buildings under scattered clouds, with a preview of full size."""
    random, findings, side = np.random.default_rng(0), small.findings, 20_000
    found, grid = findings.buildings, replace(findings.grid, width=side, height=side)
    rows = random.integers(len(found), size=buildings)
    corners = shapely.bounds(found.outlines[rows])[:, :2]
    points, owners = shapely.get_coordinates(found.outlines[rows], return_index=True)
    points += (random.integers(side - 100, size=(buildings, 2)) - corners)[owners]
    outlines = shapely.set_coordinates(found.outlines[rows], points)

    def varied(values: np.ndarray) -> np.ndarray:
        """Copies would compress better than a real city."""
        return (values[rows] * random.uniform(0.9, 1, values[rows].shape)).astype(values.dtype)

    chances = varied(found.model_probabilities)
    city = Buildings(
        outlines,
        found.model_grades[rows],
        chances / chances.sum(axis=1, keepdims=True),
        in_water=found.in_water[rows],
        tallies={name: varied(each) for name, each in found.tallies.items()},
        features=varied(found.features),
    )
    centres = shapely.points(random.uniform(0, side, (40, 2)))
    clouds = shapely.get_parts(shapely.union_all(shapely.buffer(centres, 600, quad_segs=500)))
    before, after = (np.tile(date, (4, 4, 1))[:1600, :1600] for date in findings.preview.layers[:2])
    preview = replace(findings.preview, before=before, after=after)
    findings = replace(findings, grid=grid, buildings=city, unseen=clouds, preview=preview)
    return replace(small, findings=replace(findings, asked=None, close_ups=(), crops=()))


def districts(folder: Path, grid: Grid, count: int) -> Path:
    """A file of winding districts that cover a grid."""
    seeds = shapely.multipoints(np.random.default_rng(1).random((count, 2)) * grid.shape[::-1])
    ground = shapely.box(0, 0, grid.width, grid.height)
    cells = shapely.get_parts(shapely.voronoi_polygons(seeds, extend_to=ground)) & ground
    cells = shapely.transform(
        shapely.segmentize(cells, 10), lambda xy: grid.to_crs(xy + 20 * np.sin(xy[:, ::-1] / 50))
    )
    names = {"name": [f"District {number}" for number in range(count)]}
    Layer("districts", cells, names, True).write_geojson(path := folder / "districts.geojson")
    return path


def answers(result: Assessment, seed: int) -> dict[int, str]:
    """A grade for each building of the usual sample, by chance."""
    random = np.random.default_rng(seed)
    return {number: GRADES[random.integers(len(GRADES))].key for number in result.sample().ids}


def grades_table(folder: Path, grades: dict[int, str]) -> Path:
    return _write(folder / "grades.csv", [("id", "grade"), *grades.items()])
