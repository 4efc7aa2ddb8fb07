"""Outlines with their columns, as GeoJSON, CSV and GeoPackage."""

import csv
import io
import json
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from dq.buildings import antimeridian
from dq.buildings.tracing import Outlines
from dq.grades import GRADES, Grade
from dq.imagery.grid import WGS84, Grid
from dq.pipeline.findings import Findings
from dq.report.qgis import styled

SMOOTHING_M = 0.4  # Takes the pixels' stairs off a traced outline.
_GEOMETRY = "dq_geometry"
_PIXELS_NOTE = "Pixels of the image: x to the right and y down, from its top left corner."


@dataclass(frozen=True, eq=False)
class Layer:
    """Outlines in WGS 84 or, if not `on_earth`, in pixels."""

    name: str
    outlines: Outlines
    columns: Mapping[str, Sequence[object]]
    on_earth: bool

    @classmethod
    def placed(
        cls, name: str, outlines_px: Outlines, columns: Mapping[str, Sequence[object]], grid: Grid
    ) -> "Layer":
        on_earth = grid.crs is not None
        outlines = shapely.transform(
            outlines_px, lambda points: grid.to_crs(points) if on_earth else points
        )
        return cls.tidied(name, outlines, columns, on_earth)

    @classmethod
    def tidied(
        cls, name: str, outlines: Outlines, columns: Mapping[str, Sequence[object]], on_earth: bool
    ) -> "Layer":
        outlines = antimeridian.cut(outlines) if on_earth else outlines
        rounded = shapely.transform(outlines, lambda points: points.round(8 if on_earth else 3))
        outlines = np.where(shapely.is_valid(rounded), rounded, outlines)
        return cls(name, shapely.orient_polygons(outlines), columns, on_earth)

    def rows(self) -> Iterator[dict[str, object]]:
        for values in zip(*self.columns.values(), strict=True):
            yield dict(zip(self.columns, values, strict=True))

    def geojson(self) -> str:
        head = {"type": "FeatureCollection", "name": self.name}
        if not self.on_earth:
            head["description"] = _PIXELS_NOTE
        encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=str).encode
        features = (
            f'\n{{"type": "Feature", "properties": {encode(row)}, "geometry": {shape or "null"}}}'
            for row, shape in zip(self.rows(), shapely.to_geojson(self.outlines), strict=True)
        )
        return f'{encode(head)[:-1]}, "features": [{",".join(features)}\n]}}\n'

    def write_geojson(self, path: Path) -> None:
        path.write_text(self.geojson(), encoding="utf-8")

    def write_csv(self, path: Path, points: bool = True) -> None:
        """With `points`, each row ends with one inside its outline."""
        columns = dict(self.columns)
        if points:
            inside = shapely.get_coordinates(shapely.point_on_surface(self.outlines))
            names = ("longitude", "latitude") if self.on_earth else ("x_px", "y_px")
            columns |= zip(names, inside.round(7 if self.on_earth else 1).T.tolist(), strict=True)
        rows = zip(*(map(_flat, cells) for cells in columns.values()), strict=True)
        write_sheet(path, list(columns), rows)

    def write_geopackage(self, path: Path) -> None:
        """Styled by its column `grade`."""
        from pyogrio.raw import write

        memory = io.BytesIO()  # On a full disk, GDAL would not name the cause.
        masks = [np.array([value is None for value in c], bool) for c in self.columns.values()]
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of a missing CRS.
            write(
                memory,
                shapely.to_wkb(self.outlines),
                [_typed(column) for column in self.columns.values()],
                list(self.columns),
                field_mask=masks,
                layer=self.name,
                driver="GPKG",
                geometry_type="MultiPolygon",
                promote_to_multi=True,
                crs=WGS84 if self.on_earth else None,
                # GDAL's own names for these two could be among the user's columns.
                layer_options={"FID": "dq_fid", "GEOMETRY_NAME": _GEOMETRY},
            )
        path.write_bytes(styled(memory.getvalue(), self.name, _GEOMETRY))


def building_layer(
    findings: Findings, repair_usd: NDArray[np.float64], storeys: NDArray[np.float64]
) -> Layer:
    buildings, areas_m2 = findings.buildings, findings.areas_m2
    ids, keys = range(1, len(buildings) + 1), {grade.value: grade.key for grade in Grade}
    columns: dict[str, Sequence[object]] = {
        "id": ids,
        "grade": [keys[code] for code in buildings.grades.tolist()],
        "confidence": known(buildings.confidence, 3),
        "area_m2": [None] * len(buildings) if areas_m2 is None else known(areas_m2, 2),
        "repair_usd": known(repair_usd, 2),
        **{
            f"p_{g.key}": known(p, 3)
            for g, p in zip(GRADES, buildings.model_probabilities.T, strict=True)
        },
        "corrected": [number in buildings.corrections for number in ids],
        "model_grade": [keys.get(code) for code in buildings.model_grades.tolist()],
        "storeys": known(storeys, 2),
        "in_water": np.where(buildings.assessed, np.asarray(buildings.in_water), None).tolist(),  # type: ignore[call-overload]
    }
    if (adaptation := buildings.adaptation) and adaptation.gain.kept:
        columns["adapted_grade"] = [keys.get(code) for code in adaptation.grades.tolist()]
    if findings.districts and findings.district_rows is not None:
        names = np.array([*findings.districts.names, None], object)
        columns["district"] = names[findings.district_rows].tolist()
    columns |= beside(buildings.attributes, [*columns, "longitude", "latitude", "x_px", "y_px"])
    outlines = buildings.outlines
    if not findings.options.footprints and buildings.painted is None:
        simplify = partial(shapely.simplify, tolerance=SMOOTHING_M / findings.scale.gsd_m)
        with ThreadPoolExecutor() as cores:  # It is the slowest step in saving a city.
            parts = cores.map(simplify, np.array_split(outlines, 1 + len(outlines) // 1000))
            outlines = np.concatenate(list(parts))
    return Layer.placed("buildings", outlines, columns, findings.grid)


def beside(own: Mapping[str, Sequence[object]], ours: Iterable[str]) -> dict[str, Sequence[object]]:
    """A user's columns, under names that none of ours has."""
    taken, columns = set(ours), dict[str, Sequence[object]]()
    for name, values in own.items():
        name = str(plain(name))
        while name.lower() in taken:
            name = f"source_{name}"
        taken.add(name.lower())
        columns[name] = [plain(value) for value in values]
    return columns


def known(values: Iterable[float], digits: int) -> list[float | None]:
    """Rounded, with None for NaN."""
    return [None if math.isnan(v) else v for v in np.round(np.asarray(values), digits).tolist()]


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A CSV in which a spreadsheet reads every accent, and takes no text for a formula."""

    def inert(value: object) -> object:
        risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if risky else value

    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow(map(inert, header))
        writer.writerows(map(inert, row) for row in rows)


def plain(value: Any) -> Any:
    """What JSON and UTF-8 can hold."""
    value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _flat(value: object) -> object:
    return (
        json.dumps(value, ensure_ascii=False, default=str)
        if isinstance(value, dict | list)
        else value
    )


def _typed(column: Sequence[object]) -> np.ndarray:
    """Numbers stay numbers; all else becomes text."""
    if all(value is None for value in column):
        return np.zeros(len(column))
    if all(isinstance(value, int | float | None) for value in column):
        return np.array([False if value is None else value for value in column])
    return np.array([str(_flat(value)) for value in column], object)
