"""The shifts between two dates, which vary over a scene with its tiles and its hills.

BEFORE is cut into fixed blocks, and each is matched when its ground is first read. So a place gets
the same shift whatever else is read, and in whichever process.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np
import shapely
from affine import Affine
from shapely.geometry.base import BaseGeometry

from dq.imagery.cells import CELL_PX, cell_shifts
from dq.imagery.grid import Grid, apply, to_matrix
from dq.imagery.image import Image
from dq.imagery.matching import Match, Plane, Shift
from dq.imagery.raster import Raster
from dq.imagery.search import LIKELY, SURE, Read, Views
from dq.imagery.threads import Lock
from dq.imagery.windows import Box

REACH_M = 180
"""How far the content may overrule the coordinates."""
_NEAR_M = 20  # As far as they usually err.
_MATCHED_GSD_M = 1.0
# In pixels of about that size.
_BLOCK_PX = 512
_LEAST_TILE_PX = 200  # Smaller tiles show too little to be matched one by one.
_STEADY_PX = 0.6  # So little from a block's usual shift is noise.
# Between two cells whose shifts differ by more, no place is sure of its own. Roofs lean by less.
_SEAM_PX = 15


@dataclass(frozen=True, eq=False)
class _Fit:
    """A block's shifts in BEFORE's pixels: a whole `usual` one, and what each cell adds to it."""

    strength: float
    usual: Shift
    to_cells: Affine = Affine.identity()  # noqa: RUF009 (immutable)
    added: Plane = field(default_factory=lambda: np.zeros((1, 1, 2), np.float32))
    seams: Plane = field(default_factory=lambda: np.zeros((1, 1), np.float32))

    def between(self, cells: np.ndarray, to_before: Affine, width: int, height: int) -> np.ndarray:
        """The cells' values, interpolated for each pixel of a view."""
        half = Affine.translation(0.5, 0.5)  # OpenCV counts from pixel centres.
        matrix = to_matrix(~half @ self.to_cells @ to_before @ half)
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        return cv2.warpAffine(cells, matrix, (width, height), None, flags, cv2.BORDER_REPLICATE)


class Field:
    """`read_after` lays AFTER on BEFORE's pixels as well as one map for the whole scene can.

    `trust` is the strength of that map, which serves where a block finds nothing better. Without
    any, such a block is a gap. At `pinned_px` from that map, the two pictures' frames coincide, and
    by it, AFTER's corner lies at `corner_px`.
    """

    def __init__(
        self,
        before: Raster,
        read_after: Read,
        gsd_m: float,
        trust: float | None,
        pinned_px: Shift,
        corner_px: Shift,
    ) -> None:
        self._before, self._read_after, self._trust = before, read_after, trust
        self._step = step = max(1, round(_MATCHED_GSD_M / gsd_m))
        self._metre_px = 1 / (gsd_m * step)
        # AFTER is shrunk on its own lattice, so that it looks the same whatever its coordinates.
        self._phase_px = (np.round(corner_px) + step) % (2 * step) - step
        self._pinned_px = tuple((pinned_px - self._phase_px) / step)
        self._blocks = list(_blocks(before, step))
        self._tree = shapely.STRtree([shapely.box(*block.sides) for block, _ in self._blocks])
        self._own: dict[int, _Fit | None] = {}
        self._settled: dict[int, _Fit | None] = {}
        self._lock = Lock()
        self.compared = False
        """Some ground that was read shows on both dates."""

    def central_match(self, focus: BaseGeometry) -> Shift | None:
        """The usual shift of the block nearest the middle of `focus` that its content places."""
        indices = np.sort(self._tree.query(focus, "intersects"))
        apart = shapely.distance(shapely.centroid(self._tree.geometries[indices]), focus.centroid)
        fits = map(self._fit, indices[np.argsort(apart, kind="stable")])
        return next((fit.usual for fit in fits if fit and fit.strength), None)

    def at(self, x: float, y: float) -> Shift:
        indices = self._tree.query(shapely.Point(x, y))
        if not (len(indices) and (fit := self._fit(int(indices.min())))):
            return math.nan, math.nan
        added = fit.between(fit.added, Affine.translation(x - 0.5, y - 0.5), 1, 1)[0, 0]
        return fit.usual[0] + added[0], fit.usual[1] + added[1]

    def sample(self, to_before: Affine, width: int, height: int) -> Image:
        """AFTER's view of the ground that `to_before` picks from BEFORE."""
        image, whole = Image.blank(Grid(width, height)), Box(0, 0, width, height)
        view = shapely.polygons(apply(to_before, _corners(whole)))
        for index in np.sort(self._tree.query(view)):
            corners = apply(~to_before, _corners(self._blocks[index][0]))
            sides = np.round([corners.min(axis=0), corners.max(axis=0)]).astype(int)
            place = Box(*sides.ravel().tolist()).grown(0, whole)
            if min(place.width, place.height) <= 0 or image.valid[place.slices].all():
                continue
            if fit := self._fit(index):
                corner = to_before @ Affine.translation(place.left, place.top)
                part = self._shifted(fit, corner, place.width, place.height)
                if place == whole and part.valid.all():
                    return part
                gaps = ~image.valid[place.slices]
                cv2.copyTo(part.pixels, gaps.view(np.uint8), image.pixels[place.slices])
                image.valid[place.slices] |= part.valid
        return image

    def _shifted(self, fit: _Fit, to_before: Affine, width: int, height: int) -> Image:
        """Moved by whole pixels: resampling by a fraction would only blur AFTER."""
        added = (fit.added @ to_matrix(~to_before)[:, :2].T).astype(np.float32)
        rim = round(float(np.abs(added).max()))
        view = Affine.translation(*fit.usual) @ to_before @ Affine.translation(-rim, -rim)
        wide = self._read_after(view, width + 2 * rim, height + 2 * rim)
        if not rim:
            return wide
        x, y = (fit.between(plane, to_before, width, height) for plane in cv2.split(added + rim))
        x += np.arange(width, dtype=np.float32)
        y += np.arange(height, dtype=np.float32)[:, None]
        pixels, valid = cv2.remap(wide.pixels, x, y, cv2.INTER_NEAREST), np.ones(x.shape, np.uint8)
        if not wide.valid.all():
            cv2.remap(wide.valid.view(np.uint8), x, y, cv2.INTER_NEAREST, valid)
        if fit.seams.any():
            valid[fit.between(fit.seams, to_before, width, height) > 0.5] = 0
        return Image(np.asarray(pixels, np.uint8), valid > 0, Grid(width, height))

    def _fit(self, index: int) -> _Fit | None:
        if index not in self._settled:
            with self._lock:
                self._settled[index] = self._settle(index)
        return self._settled[index]

    def _settle(self, index: int) -> _Fit | None:
        """A block that is not sure of itself takes the usual shift of a neighbour that is."""
        own = self._matched(index)
        if own and own.strength > SURE:
            return own
        centre, tile = self._tree.geometries[index].centroid, self._blocks[index][1]
        near = np.sort(self._tree.query(centre, "dwithin", _BLOCK_PX * self._step))
        near = near[np.argsort(shapely.distance(self._tree.geometries[near], centre), stable=True)]
        # Another tile may have another offset, so it counts only if nothing else does.
        for other in (n for n in near if not own or self._blocks[n][1] == tile):
            if (fit := self._matched(other)) and fit.strength > SURE:
                agrees = own and math.dist(own.usual, fit.usual) < CELL_PX * self._step
                return own if agrees else _Fit(fit.strength, fit.usual)
        if own or self._trust is None:
            return own
        return _Fit(self._trust, (0, 0))

    def _matched(self, index: int) -> _Fit | None:
        """By the block's own ground alone."""
        if index not in self._own:
            views, fit = self._views(index), None
            if len(self._blocks) == 1 and self._trust:  # That map was fitted to this very ground.
                fit = self._fitted(index, views, Match((0, 0), self._trust))
            elif views.share_ground:
                self.compared = True
                found, views = views.search(_NEAR_M * self._metre_px)
                # Among many blocks, some match weakly by chance.
                block, tile = self._blocks[index]
                many = math.log10(tile.width * tile.height / (block.width * block.height))
                if found.strength > min(SURE, max(LIKELY + 2 * many, self._trust or 0)):
                    fit = self._fitted(index, views, found)
            self._own[index] = fit
        return self._own[index]

    def _area(self, index: int) -> tuple[Affine, int, int]:
        """A block with a cell's width of its tile around it, so that neighbours meet smoothly."""
        block, tile = self._blocks[index]
        area, step = block.grown(CELL_PX * self._step, tile), self._step
        to_before = Affine.translation(area.left, area.top) @ Affine.scale(step)
        return to_before, math.ceil(area.width / step), math.ceil(area.height / step)

    def _views(self, index: int) -> Views:
        def after(view: Affine, width: int, height: int) -> Image:
            return self._read_after(Affine.translation(*self._phase_px) @ view, width, height)

        return Views.read(self._before.sample, after, *self._area(index), REACH_M * self._metre_px)

    def _fitted(self, index: int, views: Views, start: Match) -> _Fit:
        step, to_cells = self._step, Affine.scale(1 / CELL_PX) @ ~self._area(index)[0]
        shifts = cell_shifts(views.without_overlays(self._pinned_px), start.shift_px)
        shifts += self._phase_px / step
        around = np.ones((3, 3), np.uint8)
        jumps = np.maximum(cv2.dilate(shifts, around) - shifts, shifts - cv2.erode(shifts, around))
        # Cells lean to whole pixels, so only their mean tells a fraction of one.
        middle = np.median(shifts, axis=(0, 1))
        usual = middle + (shifts - middle).clip(-1, 1).mean(axis=(0, 1))
        x, y = np.round(step * usual).tolist()
        added = step * shifts - np.array([x, y], np.float32)
        added[np.abs(added) < step * _STEADY_PX] = 0
        seams = (jumps.max(axis=2) > _SEAM_PX).astype(np.float32)
        return _Fit(start.strength, (x, y), to_cells, added, seams)


def _blocks(before: Raster, step: int) -> Iterator[tuple[Box, Box]]:
    """Each with its tile. They count from its corner, even if the grid is cut far from that."""
    tiles, side = before.tiles, _BLOCK_PX * step
    if np.median([min(tile.width, tile.height) for tile in tiles]) < _LEAST_TILE_PX * step:
        lefts, tops, rights, bottoms = zip(*(tile.sides for tile in tiles), strict=True)
        tiles = [Box(min(lefts), min(tops), max(rights), max(bottoms))]
    for tile in tiles:
        left, top = (start % side - 3 * side for start in (tile.left, tile.top))
        part = tile.grown(
            0, Box(left, top, before.grid.width + 3 * side, before.grid.height + 3 * side)
        )
        if min(part.width, part.height) > 0:
            yield from ((block, tile) for block in part.cut(side))


def _corners(box: Box) -> np.ndarray:
    return shapely.get_coordinates(shapely.box(*box.sides))
