"""All that is done to one window. Windows depend on nothing but the pair."""

import math
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import geometry_mask
from shapely.geometry.base import BaseGeometry

from dq.buildings.footprints import tally_footprints
from dq.buildings.pieces import Pieces, cut_pieces
from dq.buildings.tallies import Evidence
from dq.buildings.tracing import Outlines, rectangle, trace_mask
from dq.imagery.grid import Grid
from dq.imagery.image import Image
from dq.imagery.pair import Pair
from dq.imagery.windows import Box
from dq.models.runtime import Networks
from dq.models.settings import NO_IMAGE, Calibration
from dq.pipeline.comparing import STRIDE, Cells, compare, describe
from dq.pipeline.grading import Maps
from dq.pipeline.preview import Preview, on_preview, shrunk
from dq.pipeline.screening import Sample, Screened, read_coarse, screen
from dq.pipeline.segmenting import segment

CASCADE_THRESHOLD = 0.2
_MARGIN_PX = 64  # Context for the buildings at a core's edge.
_LEAST_SEEN = 0.25  # Of a cell, for the screener's word on it to count.


@dataclass(frozen=True, eq=False)
class Task:
    """One window's core, in working pixels like its footprints."""

    core: Box
    footprints: Outlines | None = None


@dataclass(frozen=True, eq=False)
class Patch:
    """What was found in one core, in working pixels."""

    core: Box
    asked: Outlines
    """See `Findings.asked`."""
    unseen: Outlines
    preview: Preview
    screened: Screened = field(default_factory=lambda: ([], np.zeros(0)))
    seen_px: int = 0
    water: Outlines = field(default_factory=lambda: np.empty(0, object))
    totals: dict[str, float] = field(default_factory=dict)
    """See `Maps.totals`."""
    pieces: Pieces = field(default_factory=Pieces)
    """With footprints, one tally for each of the task's and no outlines."""
    intact_px: tuple[float, float] = (0, 0)
    """Before and after."""


@dataclass(frozen=True, eq=False)
class Surveyor:
    """Threads may share it, and each call keeps two busy."""

    pair: Pair
    networks: Networks
    aoi: BaseGeometry | None = None
    """In working pixels."""
    cascade: bool = False

    def __call__(self, task: Task) -> Patch:
        pair, core = self.pair, task.core
        if self.aoi is not None and not self.aoi.intersects(rectangle(core)):
            return self._passed_over(core, None)
        screened = self._screened(core, pair.sample_after) if self.cascade else None
        if screened and not (screened[1] >= CASCADE_THRESHOLD).any():
            return replace(self._passed_over(core, self._glimpse(core)), screened=screened)
        with ThreadPoolExecutor(1) as beside:
            return self._graded(task, screened, beside)

    def _graded(self, task: Task, screened: Screened | None, beside: Executor) -> Patch:
        """The grader runs in this thread, and all that need not wait for it runs `beside`."""
        pair, core, networks = self.pair, task.core, self.networks
        # In step with the grader's stride, so that it sees a building alike in any window.
        window = core.grown(_MARGIN_PX, pair.extent).snapped(STRIDE)
        view = Affine.translation(window.left, window.top), window.width, window.height
        inner, coming = core.within(window), beside.submit(pair.sample_after, *view)
        before = coming.result() if pair.after_only else pair.sample_before(*view)
        if not before.valid.any():
            return self._passed_over(core, (before.cut(inner), coming.result().cut(inner)))

        earlier = before.pixels if before.valid.all() else before.over(coming.result().pixels)
        given = np.full_like(earlier, NO_IMAGE) if pair.after_only else earlier
        first, after = describe(networks.grader, given), coming.result()
        maps, later = Maps(first, None if pair.after_only else before, after), after.over(earlier)

        wanted = None if pair.after_only else _wanted(maps, task, window, networks.calibration)
        pieces = beside.submit(_pieces, maps, task, window, networks.calibration)
        stood = beside.submit(self._intact, earlier, inner, wanted)
        maps = replace(maps, logits=compare(networks.grader, first, given, later, wanted))
        stands = beside.submit(self._intact, later, inner, maps.with_new_buildings(wanted))

        dates = before.cut(inner), after.cut(inner)
        # Last, so that it has the core which the rest leaves idle.
        screening = beside.submit(
            lambda: screened or self._screened(core, partial(_coarse, dates[1]))
        )
        asked, evidence = self._asked(core, dates), maps.evidence(inner)
        seen = evidence.seen
        seen &= asked
        place, water = on_preview(core, pair.extent), maps.water()
        pictures = [shrunk(date.shown, place) for date in dates]
        patch = Patch(
            core,
            trace_mask(asked, core),
            trace_mask(~seen, core),
            Preview.blank(place),
            seen_px=int(np.count_nonzero(seen)),
            water=trace_mask(seen & (False if water is None else water[inner.slices]), core),
            totals=maps.totals(inner, seen),
            pieces=pieces.result()(evidence),
        )
        masks = stood.result(), stands.result()
        intact = [mask & shrunk(seen, Box(0, 0, *mask.shape[::-1])) for mask in masks]
        cells, chances = screening.result()
        visible = [seen[cell.within(core).slices].mean() >= _LEAST_SEEN for cell in cells]
        return replace(
            patch,
            screened=(cells, np.where(visible, chances, np.nan)),
            preview=Preview(*pictures, *(shrunk(mask, place) for mask in intact)),
            intact_px=(float(intact[0].mean() * seen.size), float(intact[1].mean() * seen.size)),
        )

    def _passed_over(self, core: Box, dates: tuple[Image, Image] | None) -> Patch:
        """`dates` show the core, at any scale."""
        place = on_preview(core, self.pair.extent)
        preview = Preview.blank(place)
        if dates:
            preview.before[:], preview.after[:] = (shrunk(date.shown, place) for date in dates)
        asked = trace_mask(self._asked(core, dates), core)
        return Patch(core, asked, np.array([rectangle(core)]), preview)

    def _screened(self, core: Box, sample: Sample) -> Screened:
        gsd_m, screener = self.pair.working_gsd_m, self.networks.screener
        return screen(read_coarse(sample, core, gsd_m, screener), core, gsd_m, screener)

    def _intact(
        self, pixels: NDArray[np.uint8], inner: Box, wanted: Cells | None
    ) -> NDArray[np.bool_]:
        if wanted is None:  # The segmenter's figure is a loss, which takes two dates.
            return np.zeros((1, 1), bool)
        gsd_m = self.pair.working_gsd_m
        return segment(self.networks.segmenter, pixels[inner.slices], gsd_m, wanted[_cells(inner)])

    def _asked(self, core: Box, dates: tuple[Image, Image] | None) -> NDArray[np.bool_]:
        imaged = shrunk(dates[0].valid | dates[1].valid if dates else np.zeros((1, 1), bool), core)
        if self.aoi is None or not imaged.any():
            return np.asarray(imaged)
        part = self.aoi.intersection(rectangle(core.grown(1, self.pair.extent)))
        corner = Affine.translation(core.left, core.top)
        return np.asarray(imaged & geometry_mask([part], imaged.shape, corner, invert=True))

    def _glimpse(self, core: Box) -> tuple[Image, Image] | None:
        place = on_preview(core, self.pair.extent)
        if not (place.width and place.height):
            return None
        shrink = Affine.scale(core.width / place.width, core.height / place.height)
        view = self.pair.to_before @ Affine.translation(core.left, core.top) @ shrink
        return self.pair.sample(view, place.width, place.height)


def _wanted(maps: Maps, task: Task, window: Box, calibration: Calibration) -> Cells:
    """The cells of a window in which its core has a building, found or given."""
    found = maps.near_buildings(calibration)
    given = () if task.footprints is None else shapely.bounds(task.footprints).astype(int).tolist()
    for sides in given:
        found[_cells(Box(*sides).grown(1, task.core).within(window))] = True
    wanted = np.zeros_like(found)
    wanted[_cells(task.core.within(window))] = True
    return wanted & found


def _cells(box: Box) -> tuple[slice, slice]:
    left, top, right, bottom = np.divide(box.sides, STRIDE)
    return np.s_[int(top) : math.ceil(bottom), int(left) : math.ceil(right)]


def _coarse(image: Image, _view: Affine, width: int, height: int) -> Image:
    place = Box(0, 0, width, height)
    return Image(shrunk(image.pixels, place), shrunk(image.valid, place), Grid(width, height))


def _pieces(
    maps: Maps, task: Task, window: Box, calibration: Calibration
) -> Callable[[Evidence], Pieces]:
    """Does what needs only the first stage, and leaves the rest for when the evidence is in."""
    if (outlines := task.footprints) is not None:
        return lambda evidence: Pieces(tallies=tally_footprints(outlines, task.core, evidence))
    return cut_pieces(maps.buildings(calibration), window, task.core)
