"""A before/after pair from the Open Data of Maxar, now Vantor, by the event's name and a place."""

import datetime
import json
import logging
from collections.abc import Callable
from pathlib import Path

from dq.errors import InputError, option
from dq.imagery.catalogue import best_pass, find_event, find_passes, listed_day
from dq.imagery.grid import square_around
from dq.imagery.sources import Source
from dq.report import PAIR_FILES
from dq.staging import require_free, staged

CATALOGUES = (
    "https://vantor-opendata.s3.amazonaws.com/events/catalog.json",
    "https://maxar-opendata.s3.amazonaws.com/events/catalog.json",  # Until November 2025.
)
_DOUBT_DAYS = 5  # A catalogue's day can be days off.
_LOG = logging.getLogger(__name__)
_RADIUS_M = 50, 10_000


def maxar_pair(
    event: str,
    folder: Source,
    *,
    latitude: float,
    longitude: float,
    date: datetime.date | str | None = None,
    radius_m: float = 500,
    catalogue: Source | None = None,
    tell: Callable[[str], object] = _LOG.warning,
) -> tuple[Path, Path]:
    """Finds a pair in the Open Data of Maxar, now Vantor, by an event's name and a place.

    It picks the clearest images of a square on either side of the disaster's day. It needs the
    internet, but downloads no pixel: `assess` fetches those that it needs. The imagery is CC BY-NC
    4.0, so credit Maxar or Vantor when you pass it on.

    Args:
        event: The event's name in the catalogue, or some words of it.
        folder: Where to write the choice, as `maxar_before.json` and `maxar_after.json`.
        latitude: Of the square's centre, in degrees north.
        longitude: Of the square's centre, in degrees east.
        date: The disaster's day, as a `datetime.date` or as "2023-02-06". By default the
            catalogue's, which can be days off.
        radius_m: Metres from the centre to each side, from 50 to 10,000.
        catalogue: The URL or path of another STAC catalogue of events, such as a mirror.
        tell: Called with a sentence when the day is the catalogue's, or a catalogue cannot be read.
            By default that is logged as a warning.

    Returns:
        The paths of the two files, before and after, which `assess` takes as images.

    Raises:
        InputError: No one event has that name, its day is unknown, or the place was not imaged on
            both sides of it. The text lists the names or the days that there are.

    Example:
        >>> place = {"latitude": 37.575, "longitude": 36.925, "radius_m": 100}
        >>> pair = dq.maxar_pair("turkey earthquake", "out/turkey", date="2023-02-06", **place)
        >>> dq.assess(*pair).report.provenance.costs.given.country
        'TUR'
    """
    if not (abs(latitude) <= 85 and abs(longitude) <= 180):
        raise InputError(f"{latitude}, {longitude} is no place. Give latitude, then longitude.")
    if not _RADIUS_M[0] <= radius_m <= _RADIUS_M[1]:
        raise InputError(f"{radius_m} is no radius. Give {_RADIUS_M[0]} to {_RADIUS_M[1]:,} m.")
    date = None if date is None else _day(date)
    require_free(Path(folder), PAIR_FILES)
    bounds = square_around(longitude, latitude, radius_m)
    if bounds[0] > bounds[2]:
        raise InputError("The square crosses the 180th meridian. Move it, or make it smaller.")
    found = find_event([catalogue] if catalogue else CATALOGUES, event, tell)
    passes = find_passes(found, bounds)
    if not passes:
        raise InputError(
            f"{event} has no image of latitude {latitude}, longitude {longitude}. Check the order "
            "of the two, or choose another place."
        )
    days, doubt_days = ", ".join(str(each.day) for each in passes), 0
    if date is None:
        date, doubt_days = listed_day(found), _DOUBT_DAYS
        if date is None:  # A guess could compare two images from before it, and find no damage.
            raise InputError(
                f"Give the disaster's day with {option('date')}. This place was imaged on {days}."
            )
        tell(
            f"The catalogue dates {found.name} to {date}, which can be days off. If the disaster "
            f"struck here on another day, give that date. This place was imaged on {days}."
        )
    sides = {
        "before": [each for each in passes if each.day < date],
        "after": [each for each in passes if each.day > date],
    }
    if lacking := next((side for side, each in sides.items() if not each), None):
        raise InputError(
            f"{event} has no image of this place from {lacking} {date}, only from {days}. "
            "Check the date, or choose another place."
        )
    with staged(Path(folder), PAIR_FILES) as scratch:
        for name, side in zip(PAIR_FILES, sides.values(), strict=True):
            items = best_pass(side, date, doubt_days).items
            features = [{**item.to_dict(transform_hrefs=False), "links": ()} for item in items]
            document = {"type": "FeatureCollection", "bbox": bounds, "features": features}
            (scratch / name).write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
    return Path(folder, PAIR_FILES[0]), Path(folder, PAIR_FILES[1])


def _day(date: datetime.date | str) -> datetime.date:
    try:
        return datetime.datetime.fromisoformat(str(date)).date()
    except ValueError:
        raise InputError(f"{date!r} is no day. Give one such as 2023-02-06.") from None
