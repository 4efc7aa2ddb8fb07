"""Surveys a pair: lays the dates over each other, looks at each window, and sums them up."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from dq.buildings.districts import read_districts
from dq.buildings.footprints import Footprints, total_footprints
from dq.buildings.inventory import Buildings
from dq.buildings.pieces import join
from dq.buildings.tracing import moved, rectangle
from dq.buildings.vectors import read_aoi, read_footprints
from dq.checking.weakness import weaknesses
from dq.errors import InputError, ModelError, option
from dq.imagery.alignment import Alignment, align
from dq.imagery.pair import Pair, after_gsd_m, open_dates, require_fine
from dq.imagery.raster import Raster
from dq.imagery.sources import Source
from dq.models.runtime import Networks
from dq.pipeline import cautions
from dq.pipeline.cluster import spread
from dq.pipeline.crops import with_usual_crops
from dq.pipeline.findings import Findings, Input
from dq.pipeline.options import Options, Progress
from dq.pipeline.order import require_dates_in_order, require_ruins_last
from dq.pipeline.preview import Preview, close_ups, on_preview, worst_ids
from dq.pipeline.reading import ahead, on_gpu
from dq.pipeline.scale import Scale, scale_by_after, stated_scale, supposed_scale
from dq.pipeline.screening import Cells
from dq.pipeline.window import Patch, Surveyor, Task

SMALLEST_BUILDING_M2 = 8
_WINDOWS_AT_ONCE = 2  # One fills the cores while the other waits. Each takes 150 MiB.


def survey(
    before: Source | None,
    after: Source,
    networks: Networks,
    options: Options,
    progress: Progress | None = None,
) -> Findings:
    with _opened(before, after, networks, options) as (first, second):
        given = options.footprints
        footprints = read_footprints(given, first.grid, options.gsd_m) if given else None
        aoi = read_aoi(options.aoi, first.grid) if options.aoi else None
        districts = read_districts(options.districts, first.grid) if options.districts else None
        pair, scale = lay_together(first, second, networks, options, aoi)
        if not options.keep_order:
            require_dates_in_order(pair)
        to_working = ~pair.to_before
        working_aoi = None if aoi is None else moved(np.array([aoi]), to_working)[0]
        surveyor = Surveyor(pair, networks, working_aoi, options.cascade)

        cores = pair.extent.cut(options.window_px or networks.grader.settings.window_px)
        if footprints is None:
            rows, tasks = [], [Task(core) for core in cores]
        else:
            tree = shapely.STRtree(moved(footprints.outlines, to_working))
            rows = [tree.query(rectangle(core)) for core in cores]
            tasks = [Task(c, tree.geometries[near]) for c, near in zip(cores, rows, strict=True)]

        preview = Preview.blank(on_preview(pair.extent, pair.extent))
        patches: list[Patch] = []
        address = options.scheduler
        look = partial(ahead, surveyor, tasks, _WINDOWS_AT_ONCE)
        # A window outside the area of interest costs next to nothing, so it does not count.
        wanted = {
            core for core in cores if not working_aoi or working_aoi.intersects(rectangle(core))
        }
        done = 0
        for patch in spread(surveyor, tasks, address) if address else on_gpu(look, len(wanted)):
            preview.paste(patch.preview, on_preview(patch.core, pair.extent))
            patches.append(replace(patch, preview=preview))
            if progress and patch.core in wanted:
                progress(done := done + 1, len(wanted))

        totals = Counter[str]()
        for patch in patches:
            totals.update(patch.totals)
        if not options.keep_order:
            require_ruins_last(pair, totals)
        if footprints is None:
            buildings = _found(surveyor, patches)
        else:
            buildings = _given(surveyor, patches, footprints, rows)
        cells = np.array(
            [rectangle(cell) for patch in patches for cell in patch.screened[0]], object
        )
        chances = np.concatenate([patch.screened[1] for patch in patches])
        intact_px = np.sum([patch.intact_px for patch in patches], axis=0, dtype=float)
        intact_px *= pair.to_before.determinant
        water = np.concatenate([patch.water for patch in patches])
        seen_px = sum(patch.seen_px for patch in patches)
        asked = np.concatenate([patch.asked for patch in patches])
        findings = Findings(
            before=None if pair.after_only else Input.of(first),
            after=Input.of(second),
            options=options,
            models={runner.name: runner.revision for runner in networks.all},
            precision=networks.precision,
            shared_error=networks.calibration.shared_error,
            grid=first.grid,
            scale=scale.checked(totals),
            shift_px=pair.alignment.shift_px,
            buildings=buildings,
            unseen=moved(np.concatenate([patch.unseen for patch in patches]), pair.to_before),
            water=moved(water, pair.to_before) if "ruined" in totals else None,
            assessed_share=seen_px / max(float(shapely.area(asked).sum()), 1),
            asked=moved(asked, pair.to_before),
            districts=districts,
            cells=Cells(moved(cells, pair.to_before), chances),
            intact_px=(float(intact_px[0]), float(intact_px[1])),
            preview=preview,
            close_ups=close_ups(pair, buildings, worst_ids(buildings)),
            weaknesses=weaknesses(networks.grader.revision, pair.after_only),
            warnings=footprints.warnings if footprints else (),
        )
        findings = with_usual_crops(findings, pair)
        return replace(
            findings, warnings=(*findings.warnings, *cautions.about(findings, pair, aoi))
        )


@contextmanager
def _opened(
    before: Source | None, after: Source, networks: Networks, options: Options
) -> Iterator[tuple[Raster, Raster]]:
    aoi = partial(read_aoi, options.aoi) if options.aoi else None
    if before is not None:
        with open_dates(before, after, options.bands, aoi) as dates:
            yield dates
        return
    if not options.footprints:
        raise InputError(
            "One image cannot show where buildings stood: a flattened one looks like open ground. "
            f"Give an image from before too, or outlines as {option('footprints')}; or rank the "
            "ground with dq scan."
        )
    if not networks.grader.settings.after_only:
        raise ModelError(
            f"{networks.grader.folder} has not learned to grade one image alone. Give an image "
            "from before too, or use dq's own models."
        )
    with open_dates(after, after, options.bands, aoi) as (image, _):
        yield image, image


def lay_together(
    before: Raster,
    after: Raster,
    networks: Networks,
    options: Options,
    aoi: BaseGeometry | None = None,
) -> tuple[Pair, Scale]:
    scale = stated_scale(before, options.gsd_m)
    require_fine(before.name, scale.gsd_m if scale else None)
    alignment = Alignment(before.grid, after.grid, recognised=True)
    if before is not after:
        alignment = align(before, after, scale.gsd_m if scale else None, options.same_place, aoi)
    suppose = partial(supposed_scale, before, networks.grader)
    scale = scale or scale_by_after(alignment) or on_gpu(suppose, windows=1)
    if scale.known:
        require_fine(before.name, scale.gsd_m)
        require_fine(after.name, after_gsd_m(alignment, scale.gsd_m))
    return Pair(before, after, alignment, scale.pixel_m, networks.grader.settings.gsd_m), scale


def _found(surveyor: Surveyor, patches: Sequence[Patch]) -> Buildings:
    pair, pieces = surveyor.pair, join([patch.pieces for patch in patches])
    kept = pieces.tallies["pixels"] * pair.working_gsd_m**2 >= SMALLEST_BUILDING_M2
    if surveyor.aoi is not None:
        kept &= shapely.intersects(pieces.outlines, surveyor.aoi)
    outlines = moved(pieces.outlines[kept], pair.to_before)
    left, top, _, _ = shapely.bounds(outlines).T
    order = np.lexsort((left, top))  # So that ids do not depend on the windows.
    tallies = {name: column[kept][order] for name, column in pieces.tallies.items()}
    return Buildings.graded(outlines[order], tallies, surveyor.networks.calibration)


def _given(
    surveyor: Surveyor,
    patches: Sequence[Patch],
    footprints: Footprints,
    rows: Sequence[NDArray[np.intp]],
) -> Buildings:
    looked_at = [patch for patch in patches if patch.pieces.tallies]
    cores = np.array([rectangle(patch.core) for patch in looked_at], object)
    ground = shapely.union_all(moved(cores, surveyor.pair.to_before))
    windows = zip(rows, (patch.pieces.tallies for patch in patches), strict=True)
    tallies = total_footprints(footprints.outlines, ground, windows)
    buildings = Buildings.graded(footprints.outlines, tallies, surveyor.networks.calibration)
    return replace(buildings, attributes=footprints.attributes, values_usd=footprints.values_usd)
