"""The synthetic pair with its true labels, and the files that it is saved as."""

import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import default_rng
from numpy.typing import NDArray
from shapely import Polygon, contains_xy
from shapely.geometry import mapping

from dq.errors import InputError
from dq.grades import NO_BUILDING, XBD_SUBTYPES, Grade
from dq.sample.layout import Layout
from dq.sample.scenery import draw_cars, draw_ground, draw_roof, draw_trees, grow_trees
from dq.sample.surface import GSD_M, Surface, around, photograph
from dq.sample.tornado import Tornado

MIN_SIDE_PX = 160


@dataclass(frozen=True)
class Building:
    """A true label. The footprint is in pixels from the picture's top left corner."""

    footprint: Polygon
    grade: Grade


@dataclass(frozen=True, eq=False)
class Town:
    """A synthetic town on two dates, with its true labels. `draw_town` makes one."""

    before: NDArray[np.uint8]
    """An RGB array (height, width, 3) of the first date."""
    after: NDArray[np.uint8]
    """That of the second, on the same grid."""
    grades: NDArray[np.uint8]
    """Each pixel's `Grade`, or 0 where there is no building."""
    buildings: tuple[Building, ...]
    """Each building's `footprint`, a shapely polygon in pixels, and its true `grade`."""
    path: Polygon
    """The ground that the tornado crossed, in pixels. Empty without a disaster."""
    gsd_m: float = GSD_M
    """Metres per pixel."""

    def save(self, folder: str | Path) -> tuple[Path, Path]:
        """Writes both pictures as PNG, and the buildings as `synthetic_labels.geojson`.

        Args:
            folder: It is made if need be.

        Returns:
            The pictures' paths, before and after.
        """
        before, after = Path(folder, "synthetic_before.png"), Path(folder, "synthetic_after.png")
        _write_png(before, self.before)
        _write_png(after, self.after)
        features = [
            {
                "type": "Feature",
                "geometry": mapping(building.footprint),
                "properties": {"grade": building.grade.key},
            }
            for building in self.buildings
        ]
        labels = {"type": "FeatureCollection", "name": "synthetic_labels", "features": features}
        write_file(Path(folder, "synthetic_labels.geojson"), json.dumps(labels).encode())
        return before, after

    def save_xbd(self, folder: str | Path, name: str) -> None:
        """Writes the pair and its labels in the layout of the xBD dataset, to try training on.

        Args:
            folder: It gets `images` and `labels`.
            name: An event and a number, such as `synthetic-tornado_00000001`.
        """
        height, width = self.grades.shape
        for date, image in (("pre", self.before), ("post", self.after)):
            stem = f"{name}_{date}_disaster"
            features = []
            for index, building in enumerate(self.buildings):
                properties = {"feature_type": "building", "uid": f"{name}-{index}"}
                if date == "post":
                    properties["subtype"] = XBD_SUBTYPES[building.grade]
                features.append({"properties": properties, "wkt": building.footprint.wkt})
            metadata = {
                "sensor": "synthetic",
                "disaster": name.rsplit("_", 1)[0],
                "img_name": f"{stem}.png",
                "width": width,
                "height": height,
            }
            labels = {"features": {"lng_lat": [], "xy": features}, "metadata": metadata}
            _write_png(Path(folder, "images", f"{stem}.png"), image)
            write_file(Path(folder, "labels", f"{stem}.json"), json.dumps(labels).encode())


def draw_town(seed: int = 0, width: int = 1024, height: int = 1024, disaster: bool = True) -> Town:
    """Draws a synthetic town, to try dq on. It says nothing of accuracy on real imagery.

    Args:
        seed: A whole number from 0. With the size it fixes the town, whose *before* is the same
            with and without the disaster.
        width, height: In pixels of 0.5 m, at least 160.
        disaster: Whether a tornado strikes between the two dates.

    Returns:
        A `Town`.
    """
    if min(width, height) < MIN_SIDE_PX:
        raise InputError(
            f"A synthetic town of {width} x {height} px has no room for a street. "
            f"Ask for at least {MIN_SIDE_PX} px a side."
        )
    if seed < 0:
        raise InputError(f"The synthetic town's seed is {seed}. Choose 0 or more.")
    rng, storm_rng = default_rng(seed).spawn(2)
    layout = Layout(rng, width, height)
    ground, paved = draw_ground(layout, rng)
    canopy = grow_trees(layout, rng)
    azimuth, elevation = np.radians(rng.uniform([135, 52], [175, 60]))

    def picture(date: int, tornado: Tornado | None, fates: list[Grade]) -> NDArray[np.uint8]:
        day = default_rng([seed, 1, date])
        level = np.zeros((height, width), np.float32)
        surface = Surface(ground.copy(), level, np.dstack([level, level]))
        draw_cars(surface, layout, day)
        if tornado:
            tornado.scour(surface, paved)
        for index, (structure, grade) in enumerate(zip(layout.structures, fates, strict=True)):
            if grade is not Grade.DESTROYED:
                # Its own generator, so that a roof is the same on both dates.
                draw_roof(surface, structure, default_rng([seed, 2, index]))
        for structure, grade in zip(layout.structures, fates, strict=True):
            if tornado and grade is not Grade.NO_DAMAGE:
                tornado.wreck(surface, structure, grade, paved)
        draw_trees(surface, *(tornado.strip(*canopy) if tornado else canopy))
        return photograph(surface, day, azimuth + 0.25 * date, elevation + 0.07 * date)

    tornado = Tornado(layout, storm_rng) if disaster else None
    intact = [Grade.NO_DAMAGE] * len(layout.structures)
    fates = [tornado.grade(structure) for structure in layout.structures] if tornado else intact
    buildings = tuple(map(Building, (each.footprint for each in layout.structures), fates))
    grades = np.full((height, width), NO_BUILDING, np.uint8)
    for building in buildings:
        window, x, y = around(building.footprint, grades.shape, 0)
        grades[window][contains_xy(building.footprint, x, y)] = building.grade
    path = tornado.path if tornado else Polygon()
    return Town(picture(0, None, intact), picture(1, tornado, fates), grades, buildings, path)


def _write_png(path: Path, image: NDArray[np.uint8]) -> None:
    write_file(path, cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes())


def write_file(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Choose another folder."
        ) from error
