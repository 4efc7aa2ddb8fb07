"""The country at a point, offline, from Natural Earth's 1:10m borders (public domain)."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from dq.loss.countries import ATLAS

BORDERS_FILE = "borders.safetensors"
"""Shapely's ragged arrays. Land that spans the antimeridian runs on past 180 degrees east."""
_OFFSHORE_DEGREES = 0.5
"""Ports, reclaimed land and islets lie outside a generalised coast."""


def country_at(lon: float, lat: float) -> str | None:
    """The ISO 3166 alpha-3 code of the country at or near a point; None on the open sea."""
    import shapely

    codes, outlines = _outlines()
    point = shapely.MultiPoint([(lon + turn, lat) for turn in (-360, 0, 360)])
    nearest = shapely.STRtree(outlines).query_nearest(point, _OFFSHORE_DEGREES)
    return codes[nearest.min()] if nearest.size else None


def borders_around(lon: float, lat: float, reach_degrees: float) -> NDArray[np.float64]:
    """Nearby coasts and borders as edges (east, north, east, north) from a point, in degrees of
    latitude. An edge that continues an outline follows the one before it."""
    import shapely

    countries = _outlines()[1]
    west, south, east, north = shapely.bounds(countries).T
    aside = abs(((west + east) / 2 - lon + 180) % 360 - 180) - (east - west) / 2
    away = np.maximum.reduce([aside * np.cos(np.radians(lat)), south - lat, lat - north])
    rings = shapely.get_rings(shapely.get_parts(countries[away < reach_degrees]))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    points = ((points - (lon, lat) + 180) % 360 - 180) * (np.cos(np.radians(lat)), 1)
    edges: NDArray[np.float64] = np.hstack([points[:-1], points[1:]])[ring[:-1] == ring[1:]]
    return edges[(abs(edges) < reach_degrees).all(axis=1)]


@cache
def _outlines() -> tuple[list[str], NDArray[np.object_]]:
    import shapely

    stored = load_file(ATLAS / BORDERS_FILE)
    offsets = [stored[part] for part in ("rings", "polygons", "countries")]
    outlines = shapely.from_ragged_array(
        shapely.GeometryType.MULTIPOLYGON, stored["points"].astype(float), offsets
    )
    return stored["codes"].tobytes().decode().split(), outlines
