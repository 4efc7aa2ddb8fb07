"""How large BEFORE's pixels are: as given, as georeferenced, or as the buildings look."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import geometric_mean

import numpy as np
from affine import Affine

from dq.imagery.alignment import Alignment
from dq.imagery.pair import after_gsd_m, mean_gsd_m
from dq.imagery.raster import Raster
from dq.imagery.windows import Box
from dq.models.runtime import Runner
from dq.models.store import SHIPPED, locate
from dq.pipeline.grading import Maps

_USUAL_GSD_M = 0.5
_GUESSED_GSD_M = 0.1, 2.0
_PROBE_PX = 256
_PROBES = 4
_LOOKS_WRONG = 1.6  # The guess leans to the grader's own scale, so a factor of 2 reads as less.
_AGREEING = 0.15


@dataclass(frozen=True)
class Scale:
    pixel_m: tuple[float, float]
    known: bool = True
    warning: str | None = None
    typed: bool = False
    """Whether it rests on the user's word alone."""

    @property
    def gsd_m(self) -> float:
        return mean_gsd_m(self.pixel_m)

    def checked(self, totals: Mapping[str, float]) -> "Scale":
        """With a warning if the buildings' size belies it. See `Maps.totals`."""
        factor = math.exp(_guess(totals))
        if not self.typed or 1 / _LOOKS_WRONG < factor < _LOOKS_WRONG:
            return self
        warning = (
            f"The given scale of {self.gsd_m:g} m looks wrong: by the size of the buildings it is "
            f"nearer {self.gsd_m * factor:.1g} m. Check it, since dollars go by its square."
        )
        return replace(self, warning=self.warning or warning)


def stated_scale(raster: Raster, gsd_m: float | None) -> Scale | None:
    """Georeferencing is the more exact, but a user who contradicts it is believed."""
    pixel_m = raster.grid.pixel_size_m()
    if pixel_m is None:
        return Scale((gsd_m, gsd_m), typed=True) if gsd_m else None
    ratio = gsd_m / mean_gsd_m(pixel_m) if gsd_m else 1
    if abs(math.log(ratio)) < _AGREEING:
        return Scale(pixel_m)
    warning = (
        f"The given scale of {gsd_m:g} m was used, but the image's own georeferencing says "
        f"{mean_gsd_m(pixel_m):.3g} m. If that is right, leave the scale out."
    )
    return Scale((pixel_m[0] * ratio, pixel_m[1] * ratio), warning=warning)


def scale_by_after(alignment: Alignment) -> Scale | None:
    """For a plain picture that was matched to a georeferenced *after*."""
    pixel_m = alignment.after.pixel_size_m()
    if pixel_m is None or not alignment.matched:
        return None
    gsd_m = mean_gsd_m(pixel_m) / after_gsd_m(alignment, 1)
    return Scale((gsd_m, gsd_m))


def supposed_scale(before: Raster, grader: Runner) -> Scale:
    """The grader's guess, from the picture as it is and then as resampled by that guess."""
    if not grader.settings.after_only:  # A grader that old has not learned the scale either.
        grader = Runner.open("grader", locate("grader", SHIPPED), grader.precision)
    probes, gsd_m, guesses = _busiest(before), _USUAL_GSD_M, []
    for _ in range(2):
        zoom, totals = gsd_m / grader.settings.gsd_m, Counter[str]()
        for box in probes:
            size = (math.ceil(side * zoom) for side in (box.width, box.height))
            image = before.sample(
                Affine.translation(box.left, box.top) @ ~Affine.scale(zoom), *size
            )
            whole = Box(0, 0, image.grid.width, image.grid.height)
            totals.update(Maps.of(grader, image).totals(whole, image.valid))
        gsd_m = float(np.clip(gsd_m * math.exp(_guess(totals)), *_GUESSED_GSD_M))
        guesses.append(gsd_m)
    gsd_m = round(geometric_mean(guesses), 2)
    warning = (
        f"The pictures carry no scale. By the size of what they show, they were taken as {gsd_m:g} "
        "m per pixel. Grades and dollars are surer with the true pixel size."
    )
    return Scale((gsd_m, gsd_m), known=False, warning=warning)


def _guess(totals: Mapping[str, float]) -> float:
    """The logarithm of the true pixel size over the one that the grader was shown."""
    return totals["scale"] / totals["scale_weight"] if totals.get("scale_weight") else 0


def _busiest(before: Raster) -> list[Box]:
    """The patches with the most straight, sharp detail, which is where buildings tend to be."""
    grid = before.grid
    step = max(1, min(8, max(grid.shape) // 512), max(grid.shape) / 2048)
    size = math.ceil(grid.width / step), math.ceil(grid.height / step)
    overview = before.sample(Affine.scale(step), *size)
    # Blue, in which roofs and roads stand out from plants.
    blue = overview.pixels[..., 2].astype(np.float32)
    detail = np.abs(np.diff(blue, axis=1, append=blue[:, -1:])) * overview.valid

    def busyness(box: Box) -> float:
        left, top, right, bottom = (int(side / step) for side in box.sides)
        return float(np.square(detail[top : bottom + 1, left : right + 1]).mean())

    return sorted(Box(0, 0, grid.width, grid.height).cut(_PROBE_PX), key=busyness)[-_PROBES:]
