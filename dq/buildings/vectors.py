"""Places a user's vector files on BEFORE's pixels."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS, Geod
from shapely.geometry.base import BaseGeometry

from dq.buildings import antimeridian
from dq.buildings.features import Features, read_layers, several_layers
from dq.buildings.footprints import Footprints
from dq.buildings.shapes import apart, areas, enclosed
from dq.buildings.sifting import LARGE_M2, Fate, Mask, Tags, look_like_areas, sift
from dq.buildings.tracing import Outlines
from dq.errors import InputError, option
from dq.imagery.grid import WGS84, Grid, apply, reproject
from dq.imagery.sources import Source, local_file
from dq.tables import AmbiguousNumberError, Row, Table, name_key

VALUE_COLUMN = "value_usd"
_MOST_LAYERS_DEEP = 20  # Each footprint costs the pixels of its box.
_MARGIN = 0.05  # Of the image's sides: what is read around it.
_STEPS = 32  # Along a side of the image, for lines that bend in another CRS.
_USUAL_GSD_M = 0.5
_BUILDINGS_NAME = "(?i)building|bldg|footprint|house"
_AREA_NAME = "(?i)boundar|aoi|area|extent|border"
_DISTRICTS_NAME = r"(?i)district|adm|ward|commune|municip|neighbo|barangay|tract|county|zone"
_OTHER_NAME = rf"{_AREA_NAME}|district|admin|land.?(use|cover)|parcel|road|water|parts?\b"


@dataclass(frozen=True, eq=False)
class _Layer:
    features: Features
    crs: str | None
    """To take it in. None for pixels."""
    shapes: Outlines
    """Each feature's valid area, or None."""
    repaired: Mask

    @classmethod
    def of(cls, features: Features, grid: Grid, lines: bool) -> "_Layer":
        drawn = shapes = shapely.force_2d(features.geometries)
        crs = features.crs
        if grid.crs and not crs:
            sizes = np.abs(shapely.get_coordinates(shapes))
            crs = grid.crs if sizes.size and np.nanmedian(sizes) > 360 else WGS84
        if crs and CRS(crs).is_geographic:
            shapes = antimeridian.joined(shapes)
        repaired = ~shapely.is_valid(shapes) & ~shapely.is_valid(drawn)
        return cls(features, crs, areas(enclosed(shapes) if lines else shapes), repaired)


@dataclass(frozen=True, eq=False)
class Regions:
    """The areas of one layer, which may reach far beyond the image."""

    columns: Mapping[str, Sequence[object]]
    drawn: Outlines
    """Whole, in WGS 84 or else in pixels."""
    placed: Outlines
    """In pixels, as far as they lie near the image; else None."""
    areas_px: NDArray[np.float64]
    """Of the whole of each one that is placed."""
    skipped: int
    warnings: tuple[str, ...]


def read_footprints(source: Source, grid: Grid, gsd_m: float | None = None) -> Footprints:
    """The buildings that touch the image. `warnings` accounts for every other feature.

    `gsd_m` is for a picture with no coordinates.
    """
    path = local_file(source)
    pixel_m2 = math.prod(grid.pixel_size_m() or [gsd_m or _USUAL_GSD_M] * 2)
    layers = _read(path, grid, lines=False)
    placed = {name: _on_pixels(path, each.shapes, each.crs, grid) for name, each in layers.items()}

    def rank(name: str) -> int:
        tags = Tags.of(layers[name].features.columns, len(placed[name]))
        other = bool(re.search(_OTHER_NAME, name.rpartition("/")[2]))
        if re.search(_BUILDINGS_NAME, name.rpartition("/")[2]):
            return int(other)
        sizes_m2 = np.nan_to_num(shapely.area(placed[name])) * pixel_m2
        return 1 if tags.building.any() else 2 + (other or look_like_areas(sizes_m2, tags))

    names = _best(layers, rank)
    chosen = [layers[name] for name in names]
    alike = len({frozenset(layer.features.columns) for layer in chosen}) == 1
    if len(names) > 1 and rank(names[0]) > 1 + alike:
        raise several_layers(path, names)
    whole = np.concatenate([placed[name] for name in names])
    seen = _on_image(whole, grid)
    if not seen.any():
        raise _elsewhere(path, chosen[0], grid)

    outlines, rows = apart(whole[seen], gap=1)
    inside = _on_image(outlines, grid)
    outlines, rows = outlines[inside], np.flatnonzero(seen)[rows[inside]]
    columns = _columns([layer.features for layer in chosen], rows)
    tags = Tags.of(columns, len(rows))
    try:
        sifted, fates = sift(outlines, tags, pixel_m2)
    except InputError as error:
        raise InputError(f"{path} {error.message}") from error
    kept = np.isin(fates, [Fate.KEPT, Fate.TRIMMED]) & _on_image(sifted, grid)
    sizes_m2 = shapely.area(sifted) * pixel_m2
    if not kept.any() or look_like_areas(sizes_m2[kept], tags):
        raise InputError(
            f"{path} looks like an area, not buildings: its largest outline has "
            f"{sizes_m2.max():,.0f} m². Give it as {option('aoi')}. If these are buildings, add a "
            "column named building that says yes."
        )
    _require_compact(path, sifted[kept], grid)

    attributes = _columns([layer.features for layer in chosen], rows[kept])
    values_usd = _values_usd(path, attributes)
    if values_usd is not None:  # The buildings of one feature share its value.
        values_usd *= (shapely.area(outlines) / shapely.area(whole[rows]))[kept]
    skipped = sum(layer.features.skipped for layer in chosen)
    shapeless = sum(shapely.is_missing(layer.shapes).sum() for layer in chosen)
    repaired = np.concatenate([layer.repaired for layer in chosen])
    counts = {
        "off the image and left out": (~seen).sum() - shapeless + skipped,
        "empty or not polygons, and left out": shapeless,
        "invalid and repaired": (repaired & seen).sum(),
        "that hold several buildings, and split": (np.bincount(rows[kept]) > 1).sum(),
        **{fate.value: len(set(rows[fates == fate])) for fate in Fate if fate != Fate.KEPT},
        f"of over {LARGE_M2:,} m², priced as buildings": (sizes_m2[kept] > LARGE_M2).sum(),
        f"without a {VALUE_COLUMN}": 0 if values_usd is None else np.isnan(values_usd).sum(),
    }
    warnings = [
        f"Footprints {fate}: {count:,} of the {len(whole) + skipped:,} in {path.name}."
        for fate, count in counts.items()
        if count
    ]
    if others := [name for name in layers if name not in names]:
        warnings.append(
            f"The footprints are {', '.join(names)} in {path.name}. "
            f"Layers left out: {len(others)} ({', '.join(others[:5])})."
        )
    if any(not each.features.crs and each.crs not in (None, WGS84) for each in chosen):
        warnings.append(f"{path.name} states no CRS, so it was taken to have the image's.")
    return Footprints(sifted[kept], attributes, values_usd, tuple(warnings))


def read_aoi(source: Source, grid: Grid) -> BaseGeometry:
    """All the file's polygons and closed lines as one, as far as they lie near the image."""
    path = local_file(source)
    layers = _read(path, grid, lines=True)

    def rank(name: str) -> int:
        name = name.rpartition("/")[2]
        return 2 * bool(re.search(_BUILDINGS_NAME, name)) - bool(re.search(_AREA_NAME, name))

    names = _best(layers, rank)
    if len(names) > 1:
        raise several_layers(path, names)
    layer = layers[names[0]]
    aoi = shapely.union_all(_on_pixels(path, _near_parts(layer, grid), layer.crs, grid))
    if not _on_image(np.array([aoi]), grid)[0]:
        raise _elsewhere(path, layer, grid)
    return aoi


def read_regions(path: Path, grid: Grid) -> Regions:
    """Of several administrative levels, the finest that lies on the image."""
    layers = _read(path, grid, lines=False)

    def rank(name: str) -> int:
        name = name.rpartition("/")[2]
        return 2 * bool(re.search(_BUILDINGS_NAME, name)) - bool(re.search(_DISTRICTS_NAME, name))

    names = _best(layers, rank)
    if len(names) > 1 and rank(names[0]) >= 0:
        raise several_layers(path, names)
    found = {name: _regions(path, layers[name], grid) for name in names}
    sizes = {name: it.areas_px[_on_image(it.placed, grid)] for name, it in found.items()}
    if not (usable := [name for name in names if len(sizes[name])]):
        raise _elsewhere(path, layers[names[0]], grid)
    name = min(usable, key=lambda name: sizes[name].mean())
    chosen = (f"The districts are the layer {name} of {path.name}.",) * (len(layers) > 1)
    return replace(found[name], warnings=(*chosen, *found[name].warnings))


def _regions(path: Path, layer: _Layer, grid: Grid) -> Regions:
    near, crs = _near_parts(layer, grid), layer.crs
    rows = np.flatnonzero(shapely.is_geometry(layer.shapes))
    placed, whole = _on_pixels(path, near, crs, grid)[rows], layer.shapes[rows]
    drawn = (
        shapely.transform(whole, lambda points: reproject(points, crs, WGS84)) if crs else placed
    )
    with np.errstate(invalid="ignore"):
        areas_px = shapely.area(placed) * shapely.area(whole) / shapely.area(near[rows])
    shapeless = len(near) - len(rows)
    warning = f"Features of {path.name} that have no area, and are left out: {shapeless:,}."
    columns, skipped = _columns([layer.features], rows), layer.features.skipped
    return Regions(columns, drawn, placed, areas_px, skipped, (warning,) * bool(shapeless))


def _near_parts(layer: _Layer, grid: Grid) -> Outlines:
    """A whole country may reach beyond the image's projection, and its straight sides bend."""
    if not (ground := _near(grid, layer.crs)):
        return layer.shapes
    step = math.sqrt(ground.area) / _STEPS
    return np.asarray(shapely.segmentize(shapely.intersection(layer.shapes, ground), step))


def _read(path: Path, grid: Grid, lines: bool) -> dict[str, _Layer]:
    """The layers that have areas. Closed lines count if `lines`, or if there is no polygon."""
    found = read_layers(path, lambda crs: _near(grid, crs))
    if not grid.crs and all(features.crs for features in found.values()):
        raise _needs_pixels(path)
    for closing in sorted({lines, True}):
        layers = {name: _Layer.of(features, grid, closing) for name, features in found.items()}
        if layers := {n: it for n, it in layers.items() if shapely.is_geometry(it.shapes).any()}:
            return layers
    kinds = {shape.geom_type for each in found.values() for shape in each.geometries if shape}
    raise InputError(
        f"{path} holds no polygon with an area, only {', '.join(sorted(kinds)) or 'blanks'}. "
        "Give outlines, or lines that end where they began."
    )


def _best(layers: Mapping[str, _Layer], rank: Callable[[str], int]) -> list[str]:
    ranks = {name: rank(name) if len(layers) > 1 else 0 for name in layers}
    return [name for name in ranks if ranks[name] == min(ranks.values())]


def _columns(layers: Sequence[Features], rows: NDArray[np.intp]) -> dict[str, list[object]]:
    """These rows, of the layers laid end to end."""
    columns = {}
    for name in dict.fromkeys(name for layer in layers for name in layer.columns):
        cells = [c for it in layers for c in it.columns.get(name, [None] * len(it.geometries))]
        columns[name] = [cells[row] for row in rows.tolist()]
    return columns


def _near(grid: Grid, crs: str | None) -> BaseGeometry | None:
    """For a file that states no CRS, both in degrees and in the image's."""
    if not grid.crs:
        return None
    if not crs:
        return shapely.union(_near(grid, WGS84), _near(grid, grid.crs))
    steps = np.linspace(-_MARGIN, 1 + _MARGIN, _STEPS)
    lattice = np.dstack(np.meshgrid(steps * grid.width, steps * grid.height)).reshape(-1, 2)
    x, y = grid.to_crs(lattice, crs).T
    if not np.isfinite([x, y]).all():
        return None
    turns = np.zeros(1)
    if CRS(crs).is_geographic and np.abs(x).max() > 170:  # Files give 181 as that or as -179.
        x, turns = x % 360, np.array([0.0, -360.0])
    return shapely.union_all(shapely.box(x.min() + turns, y.min(), x.max() + turns, y.max()))


def _on_pixels(path: Path, shapes: Outlines, crs: str | None, grid: Grid) -> Outlines:
    if crs and grid.crs:
        points, rows = shapely.get_coordinates(shapes, return_index=True)
        points = reproject(points, crs, grid.crs)
        lost = ~np.isfinite(points).all(axis=1)  # Beyond what the image's projection covers.
        points[lost] = 0
        if CRS(grid.crs).is_geographic:
            points[:, 0] -= 360 * np.round((points[:, 0] - grid.transform.c) / 360)
        placed = shapely.set_coordinates(shapes.copy(), apply(~grid.transform, points))
        placed[rows[lost]] = None
        return areas(placed)
    if crs or np.nanmedian(shapely.area(shapes)) < 1:  # Under a pixel each: these are degrees.
        raise _needs_pixels(path)
    # QGIS shows a plain picture below its x axis.
    below = np.nanmax(shapely.bounds(shapes)[:, 1]) < 0 and shapely.total_bounds(shapes)[3] <= 0
    return shapely.transform(shapes, lambda points: points * [1, -1]) if below else shapes


def _on_image(outlines: Outlines, grid: Grid) -> Mask:
    image = shapely.box(0, 0, grid.width, grid.height)
    shapely.prepare(image)
    return np.asarray(shapely.intersects(image, outlines) & ~shapely.touches(image, outlines))


def _require_compact(path: Path, outlines: Outlines, grid: Grid) -> None:
    left, top, right, bottom = np.clip(shapely.bounds(outlines), 0, [grid.width, grid.height] * 2).T
    if (right - left) @ (bottom - top) > _MOST_LAYERS_DEEP * grid.width * grid.height:
        raise InputError(
            f"The outlines in {path} span the image over {_MOST_LAYERS_DEEP} times, the limit. "
            "Give one outline for each building."
        )


def _values_usd(
    path: Path, attributes: Mapping[str, Sequence[object]]
) -> NDArray[np.float64] | None:
    name = next((name for name in attributes if name_key(name) == name_key(VALUE_COLUMN)), None)
    if name is None:
        return None
    cells = attributes[name]
    texts = {n: Row(n, {name: c.strip()}) for n, c in enumerate(cells) if isinstance(c, str)}
    table = Table(path, {name: name}, (), tuple(texts.values()), delimiter="")
    values = np.full(len(cells), -1.0)
    for row, cell in enumerate(cells):
        advice = "Give a plain number of dollars, or leave it empty."
        try:
            value = table.number(texts[row], name) if row in texts else cell
            values[row] = float(str(value or 0))
        except AmbiguousNumberError:
            advice = "That is ambiguous. Save numbers without thousands separators."
        except (InputError, ValueError):
            pass
        if values[row] < 0 or math.isinf(values[row]):
            raise InputError(f"{path} has a footprint whose {name} is {cell!r}. {advice}")
    return np.where(values > 0, values, np.nan)  # Registers write 0 for unknown.


def _elsewhere(path: Path, layer: _Layer, grid: Grid) -> InputError:
    fault = f"No polygon of {path} lies on the before image"
    if not layer.crs:
        size = f"{grid.width} x {grid.height}"
        return InputError(f"{fault}. The picture has no coordinates: give pixels within {size}.")
    swapped = shapely.transform(layer.shapes, lambda points: points[:, ::-1])
    km, swapped_km = (_distance_km(shapes, layer.crs, grid) for shapes in (layer.shapes, swapped))
    if swapped_km < min(km / 10, 2_000 if layer.features.skipped else 50):
        where = f"lies {km:,.0f} km away" if math.isfinite(km) else "lies off the Earth"
        return InputError(
            f"{fault}: its latitude and longitude are swapped, so that it {where}. "
            "Save it with longitude (x) first."
        )
    if math.isinf(km) or (not layer.features.crs and layer.crs != WGS84):
        return InputError(
            f"{fault}. It states no CRS, or a wrong one: save it with its own, or as GeoJSON in "
            "longitude and latitude."
        )
    nearest = "the nearest of its first outlines" if layer.features.skipped else "the nearest"
    return InputError(
        f"{fault}. It lies elsewhere: {nearest} is {km:,.{0 if km > 10 else 1}f} km from the "
        "image's centre. Choose a file of the same place."
    )


def _distance_km(shapes: Outlines, crs: str, grid: Grid) -> float:
    """From the image's centre to the nearest shape; infinite if none is on the Earth."""
    centre = shapely.points(grid.to_crs(grid.centre, crs)[0])
    with np.errstate(invalid="ignore"):
        ends = shapely.get_coordinates(shapely.shortest_line(shapes, centre))[::2]
    places = reproject(ends, crs, WGS84)
    places = places[(np.abs(places) <= [360, 90]).all(axis=1)]
    middle = np.broadcast_to(grid.to_crs(grid.centre), places.shape)
    return float(np.min(Geod(ellps="WGS84").inv(*places.T, *middle.T)[2], initial=np.inf)) / 1000


def _needs_pixels(path: Path) -> InputError:
    return InputError(
        f"{path} is in map coordinates, but the before image has none. Use a georeferenced image, "
        "or outlines in its pixels."
    )
