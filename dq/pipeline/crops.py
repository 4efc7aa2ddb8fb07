"""A building's two pictures, sharp enough for a person to grade it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import shapely
from affine import Affine

from dq.buildings.vectors import read_aoi
from dq.checking.sampling import draw
from dq.errors import InputError
from dq.imagery.alignment import Alignment, align
from dq.imagery.pair import Pair, open_dates
from dq.imagery.sources import Source
from dq.pipeline.findings import Findings, Input
from dq.pipeline.preview import CLOSE_UP_PX, CloseUp, close_up_frame, close_ups

_SHARP_GSD_M = 0.65
_STORED = 100


def crop(findings: Findings, building_id: int) -> CloseUp:
    """The stored crop, or else a cut from the preview. With no *before*, both show *after*."""
    outline = findings.buildings.outlines[findings.buildings.row(building_id)]
    for stored in (*findings.close_ups, *findings.crops):
        if stored.building_id == building_id:
            return stored
    to_before, grid = close_up_frame(outline, findings.scale.pixel_m), findings.grid
    height, width = findings.preview.after.shape[:2]
    half = Affine.translation(0.5, 0.5)  # OpenCV counts from a pixel's centre.
    to_preview = ~half @ Affine.scale(width / grid.width, height / grid.height) @ to_before @ half
    matrix, flags = np.reshape(to_preview[:6], (2, 3)), cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    before, after = (
        np.asarray(cv2.warpAffine(date, matrix, (CLOSE_UP_PX,) * 2, flags=flags), np.uint8)
        for date in (findings.preview.before, findings.preview.after)
    )
    return CloseUp(building_id, to_before, before, after)


def blurred(findings: Findings, ids: Iterable[int]) -> list[int]:
    """Those whose `crop` shows much less than the images did."""
    gsd_m = findings.scale.gsd_m
    preview_gsd_m = gsd_m * findings.grid.width / findings.preview.after.shape[1]
    if preview_gsd_m <= max(_SHARP_GSD_M, 1.3 * gsd_m):
        return []
    stored = {each.building_id for each in findings.crops}
    return [number for number in ids if number not in stored]


def with_usual_crops(findings: Findings, pair: Pair) -> Findings:
    """So that the usual check of a large scene needs no imagery."""
    return _with_crops(findings, blurred(findings, draw(findings.buildings, _STORED).ids), pair)


def with_crops(
    findings: Findings, ids: Iterable[int], before: Source | None, after: Source
) -> Findings:
    """With these buildings cut from the images that were assessed."""
    with reopened(findings, before, after) as pair:
        return _with_crops(findings, ids, pair)


@contextmanager
def reopened(
    findings: Findings, before: Source | None, after: Source, aoi: Source | None = None
) -> Iterator[Pair]:
    """The images that were assessed, laid together again with no network."""
    options, scale = findings.options, findings.scale
    area = partial(read_aoi, aoi) if aoi else None
    with open_dates(before or after, after, options.bands, area) as (first, second):
        first = first if before else second
        assessed = findings.before, findings.after
        if _known_by(Input.of(first) if before else None, Input.of(second)) != _known_by(*assessed):
            names = " and ".join(image.name for image in assessed if image)
            raise InputError(
                f"This result is of other images, by their names and sizes. Give {names}."
            )
        alignment = Alignment(first.grid, second.grid)
        if before:
            built_up = shapely.box(*shapely.total_bounds(findings.buildings.outlines))
            focus = built_up if options.aoi else None
            alignment = align(first, second, scale.gsd_m, options.same_place, focus)
        yield Pair(first, second, alignment, scale.pixel_m, scale.gsd_m)


def _with_crops(findings: Findings, ids: Iterable[int], pair: Pair) -> Findings:
    crops = {each.building_id: each for each in findings.crops}
    # In the order of the ids, neighbours mostly share the blocks of a file.
    crops |= {each.building_id: each for each in close_ups(pair, findings.buildings, sorted(ids))}
    return replace(findings, crops=tuple(crops.values()))


def _known_by(*images: Input | None) -> list[tuple[str, int, int]]:
    return [(image.name, image.width_px, image.height_px) for image in images if image]
