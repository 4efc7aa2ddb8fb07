"""Where everything stands: streets, lots, buildings and trees. Lengths are in pixels."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.random import Generator
from shapely import LineString, Point, Polygon, box, get_coordinates, union_all

from dq.sample.surface import Array, paint

_BLOCK_WIDTH, _BLOCK_LENGTH = 150, 290


@dataclass(frozen=True)
class Plot:
    """A rectangle at any angle. Its own x runs along its length, from its centre."""

    centre: Array
    angle: float
    length: float
    depth: float

    @property
    def axes(self) -> Array:
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return np.array([[cos, sin], [-sin, cos]])

    @property
    def outline(self) -> Polygon:
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [self.length / 2, self.depth / 2]
        return Polygon(self.centre + corners @ self.axes)

    def part(self, x: float, y: float, length: float, depth: float, turn: float = 0) -> "Plot":
        return Plot(self.centre + np.array([x, y]) @ self.axes, self.angle + turn, length, depth)

    def inset(self, x: Array, y: Array) -> tuple[Array, Array]:
        """How far inside the ends, and inside the sides, each point lies."""
        along, across = np.tensordot(self.axes, [x - self.centre[0], y - self.centre[1]], 1)
        return self.length / 2 - abs(along), self.depth / 2 - abs(across)


@dataclass(frozen=True)
class Structure:
    """A building, as rectangular wings under one roof. The footprint ends at the picture's edge."""

    wings: tuple[Plot, ...]
    footprint: Polygon
    flat: bool


class Layout:
    """A town on a bent grid of blocks, which a main road cuts across."""

    def __init__(self, rng: Generator, width: int, height: int) -> None:
        self.shape = (height, width)
        self.streets: list[tuple[LineString, int]] = []
        self.structures: list[Structure] = []
        self.lawns: list[Plot] = []
        self.fields: list[Polygon] = []
        self.driveways: list[Plot] = []
        self.car_parks: list[Plot] = []
        self.pools: list[Plot] = []
        self.parking: list[Plot] = []
        self._rng = rng
        self._frame = box(0, 0, width, height)
        self._grid = Plot(np.array([width, height]) / 2, rng.uniform(0, np.pi), 0, 0)
        self._phases = rng.uniform(0, 2 * np.pi, 3)
        self._taken = np.zeros(self.shape, np.uint8)
        self._wooded = np.full(self.shape, 70, np.uint8)

        blocks = self._blocks()
        self._lay_streets(blocks)
        for u, v in blocks:
            self._fill_block(u, v)
        spots = rng.uniform(0, [width, height], (width * height // 110, 2))
        x, y = spots.astype(int).T
        chance = self._wooded[y, x] / 255 * (self._taken[y, x] == 0)
        self.trees: Array = spots[rng.random(len(spots)) < chance]

    def _place(self, u: Array | float, v: Array | float) -> Array:
        """From grid to picture. The bend fades in and out, so some streets stay straight."""
        first, second, third = self._phases
        bend = 24 + 24 * np.sin(u / 330 + first)
        x = u + bend * (np.sin(v / 135 + second) - np.sin(second))
        y = v + 30 * (np.sin(u / 260 + third) - np.sin(third))
        placed: Array = self._grid.centre + np.stack([x, y], axis=-1) @ self._grid.axes
        return placed

    def _blocks(self) -> list[tuple[int, int]]:
        reach = np.hypot(*self.shape) / 2
        across, along = int(reach / _BLOCK_WIDTH) + 2, int(reach / _BLOCK_LENGTH) + 2
        corners = product(range(-across, across), range(-along, along + 1))
        blocks = [(i * _BLOCK_WIDTH, j * _BLOCK_LENGTH) for i, j in corners]
        return [b for b in blocks if self._frame.distance(Point(self._place(*b))) < _BLOCK_LENGTH]

    def _lay_streets(self, blocks: list[tuple[int, int]]) -> None:
        steps, half = np.linspace(0, 1, 20), _BLOCK_LENGTH / 2
        for u, v in blocks:
            dead_end = u != 0 and self._rng.random() < 0.2
            line = self._place(u, v - half + steps * _BLOCK_LENGTH * (0.75 if dead_end else 1))
            self.streets.append((LineString(line), 13))
            if dead_end:
                self.streets.append((LineString([line[-1], line[-1] + 1]), 32))
            if self._rng.random() < 0.85:
                line = self._place(u + steps * _BLOCK_WIDTH, v - half)
                self.streets.append((LineString(line), 14))
        v_road = np.arange(-sum(self.shape), sum(self.shape), 15)
        self.streets.append((LineString(self._place(300 + 0.45 * v_road, v_road)), 22))
        for street, width in self.streets:
            paint(self._taken, street, 255, width + 6)

    def _fill_block(self, u: int, v: int) -> None:
        rng = self._rng
        # Houses always line the central street, so even the smallest picture has some.
        central = v == 0 and -_BLOCK_WIDTH <= u <= 0
        uses = ["houses", "shops", "field", "wood"]
        use = "houses" if central else rng.choice(uses, p=[0.64, 0.13, 0.14, 0.09])
        side = v + np.linspace(-0.5, 0.5, 12) * _BLOCK_LENGTH
        block = Polygon([*self._place(u, side), *self._place(u + _BLOCK_WIDTH, side[::-1])])
        if use == "houses":
            paint(self._wooded, block, rng.uniform(55, 115))
            for edge, facing in ((u, -1), (u + _BLOCK_WIDTH, 1)):
                for along in np.linspace(-108, 108, rng.integers(5, 7)):
                    self._build_house(self._kerb(edge, v + along, facing))
        elif use == "shops":
            paint(self._wooded, block, 14)
            for offset in (-68, 68):
                self._build_shop(self._kerb(u, v + offset, -1))
        else:
            paint(self._wooded, block, 240 if use == "wood" else 1)
            self.fields += [block] if use == "field" else []

    def _kerb(self, u: float, v: float, facing: int) -> Plot:
        """A point on a street, with x along it and y into the block."""
        dx, dy = (self._place(u, v + 1) - self._place(u, v)) * facing
        return Plot(self._place(u, v), np.arctan2(dy, dx), 0, 0)

    def _build_house(self, kerb: Plot) -> None:
        rng = self._rng
        length, depth, setback = rng.uniform([26, 17, 30], [39, 25, 39])
        hand = rng.choice([-1, 1])
        main = kerb.part(rng.normal(0, 1), setback, length, depth, rng.normal(0, 0.04))
        wings = [main]
        if rng.random() < 0.65:
            span, jut = rng.uniform([12, 5], [17, 11])
            y = rng.choice([-1, 1]) * (depth / 2 + jut) / 2
            # Short of the main wall, as a shared edge leaves slivers in the union.
            x = hand * ((length - span) / 2 - 0.01)
            wings.append(main.part(x, y, depth / 2 + jut, span, np.pi / 2))
        if not self._build(wings, flat=False):
            return
        x = hand * (length / 2 - 6)
        self.lawns.append(kerb.part(0, 40, 46, 68))
        self.driveways.append(kerb.part(x, setback / 2, rng.uniform(6, 11), setback))
        paint(self._taken, self.driveways[-1].outline, 255)
        self.parking += [kerb.part(x, 13, 8, 2.6, np.pi / 2)] * 2 + [kerb.part(-x, 4.5, 8, 2.6)]
        if rng.random() < 0.5:
            self.driveways.append(main.part(rng.normal(0, 5), depth / 2, *rng.uniform(8, 14, 2)))
        pool = main.part(rng.normal(0, 6), depth / 2 + 17, 12, 7)
        if rng.random() < 0.1 and self._claim(pool.outline):
            self.pools.append(pool)

    def _build_shop(self, kerb: Plot) -> None:
        length, depth = self._rng.uniform([55, 38], [100, 62])
        if self._build([kerb.part(0, 62 + depth / 2, length, depth)], flat=True):
            self.car_parks.append(kerb.part(0, 36, length + 14, 60))
            paint(self._taken, self.car_parks[-1].outline, 255)
            bays = product(np.arange(-length / 2, length / 2, 5.5), (20, 50))
            self.parking += [kerb.part(x, y, 8, 2.6, np.pi / 2) for x, y in bays]

    def _build(self, wings: list[Plot], flat: bool) -> bool:
        whole = union_all([wing.outline for wing in wings])
        seen = whole.intersection(self._frame)
        if not isinstance(seen, Polygon) or seen.area < 0.4 * whole.area or not self._claim(seen):
            return False
        self.structures.append(Structure(tuple(wings), seen, flat))
        return True

    def _claim(self, outline: Polygon) -> bool:
        """Take the ground under and around an outline, unless something is already there."""
        x, y = get_coordinates(outline.segmentize(3)).astype(int).T
        if self._taken[y.clip(0, self.shape[0] - 1), x.clip(0, self.shape[1] - 1)].any():
            return False
        paint(self._taken, outline.buffer(3, quad_segs=1), 255)
        return True
