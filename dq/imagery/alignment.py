"""Lays *after* over *before*: by their georeferencing, if any, and then by their content."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import shapely
from affine import Affine
from shapely.geometry.base import BaseGeometry

from dq.errors import InputError, option
from dq.imagery.field import REACH_M, Field
from dq.imagery.grid import Grid, Points, apply, distance_m
from dq.imagery.image import Image
from dq.imagery.matching import Shift, match
from dq.imagery.raster import Raster
from dq.imagery.search import LIKELY, SURE, Views

_USUAL_GSD_M = 0.5
_OVERVIEW_PX = 512
_LEAST_SIDE_PX = 32
_ANGLE_DEG, _ZOOM, _TURNS = 3, 1.05, 4  # One step of the search, and the steps either way.
_BEYOND_IMPROVING = 30  # The strength of a match.
# Of a side.
_NEAR = 0.1
_MOST_PAN = 0.5


@dataclass(frozen=True)
class Alignment:
    """Where BEFORE's pixels lie in AFTER. With only the grids, where their coordinates say."""

    before: Grid
    after: Grid
    correction: Affine = Affine.identity()  # noqa: RUF009 (immutable)
    """For plain pictures, one map for the whole of them."""
    field: Field | None = None
    """What each place adds to that."""
    recognised: bool = False
    """Whether the content bears out the map for the whole."""
    focus: BaseGeometry | None = None
    """See `align`."""

    @property
    def matched(self) -> bool:
        return self.recognised or bool(self._central_match)

    @property
    def shift_px(self) -> Shift:
        """How far the middle of the ground was found from where it was expected."""
        centre = self.before.centre[0]
        x, y = (self.correction @ tuple(centre + (self._central_match or 0)) - centre).tolist()
        return x, y

    @property
    def _central_match(self) -> Shift | None:
        whole = shapely.box(0, 0, self.before.width, self.before.height)
        return self.field.central_match(self.focus or whole) if self.field else None

    @property
    def georeferenced(self) -> bool:
        return self.before.crs is not None and self.after.crs is not None

    def near(self, x: float, y: float) -> Affine:
        """BEFORE's pixels around (x, y) to AFTER's, but for the field."""
        move = self.before.onto(self.after, x, y) if self.georeferenced else self.correction
        if max(map(abs, (move.a - 1, move.b, move.d, move.e - 1))) <= 1e-9:
            # Resampling by a fraction of a pixel would only blur AFTER.
            return Affine.translation(round(move.c), round(move.f))
        return move

    def locate(self, points: Points) -> Points:
        """Points of BEFORE in AFTER's pixels; NaN where their place is unknown."""
        moved = points + ([self.field.at(*point) for point in points] if self.field else 0)
        places = [self.near(*at) @ tuple(to) for at, to in zip(points, moved, strict=True)]
        return np.array(places, float)

    def sample(self, after: Raster, to_before: Affine, width: int, height: int) -> Image:
        """AFTER's view of the ground that `to_before` picks; a gap where its place is unknown."""
        if self.field:
            return self.field.sample(to_before, width, height)
        ((x, y),) = apply(to_before, np.array([[width / 2, height / 2]]))
        return after.sample(self.near(x, y) @ to_before, width, height)


def align(
    before: Raster,
    after: Raster,
    gsd_m: float | None,
    same_place: bool,
    focus: BaseGeometry | None = None,
) -> Alignment:
    """Refuses images that match nowhere in `focus`, unless `same_place` vouches for them.

    `focus` is in BEFORE's pixels. It changes no place's shift.
    """
    whole, centre = Alignment(before.grid, after.grid), tuple(before.grid.centre[0])
    if whole.georeferenced:
        _require_overlap(before, after)
        stated, strength = whole, 0.0
    else:
        stated, whole, strength = _recognised(before, after)
    pinned_px = np.subtract(~whole.correction @ stated.correction @ centre, centre)
    corner_px = ~whole.near(*centre) @ (0, 0)
    trust = strength or (0 if same_place else None)
    read_after = partial(whole.sample, after)
    field = Field(before, read_after, gsd_m or _USUAL_GSD_M, trust, tuple(pinned_px), corner_px)
    found = replace(whole, field=field, recognised=bool(strength), focus=focus)
    if trust is None and not found.matched and field.compared:
        raise _mismatch(before, after, whole.georeferenced)
    return found


def _require_overlap(before: Raster, after: Raster) -> None:
    with np.errstate(invalid="ignore"):
        placed = after.grid.outline_on(before.grid)
    size = before.grid.width, before.grid.height
    if not (np.maximum(placed.min(axis=0), 0) < np.minimum(placed.max(axis=0), size)).all():
        apart_km = distance_m(before.grid, after.grid) / 1000
        raise InputError(
            f"{after.name} does not overlap {before.name} ({apart_km:,.1f} km apart). "
            "Choose images of the same place."
        )


def _mismatch(before: Raster, after: Raster, georeferenced: bool) -> InputError:
    if tiny := next((r for r in (before, after) if min(r.grid.shape) < _LEAST_SIDE_PX), None):
        return InputError(
            f"{tiny.name} is {tiny.grid.width} x {tiny.grid.height} px, too small to match. "
            f"Use pictures of at least {_LEAST_SIDE_PX} px a side."
        )
    advice = (
        f"Check their coordinates, which may be up to {REACH_M} m off."
        if georeferenced
        else "Choose two images of one place, the same way up."
    )
    return InputError(
        f"{after.name} does not look like the same place as {before.name}. {advice} If the ground "
        f"has changed past recognition, or is under cloud, use {option('same_place', True)}."
    )


def _recognised(before: Raster, after: Raster) -> tuple[Alignment, Alignment, float]:
    """Of plain pictures: the guess that fits best, what the content makes of it, and how surely."""
    grid = before.grid
    step = max(1, math.ceil(2 * math.sqrt(grid.width * grid.height) / _OVERVIEW_PX) / 2)
    view, size = Affine.scale(step), (math.ceil(grid.width / step), math.ceil(grid.height / step))
    side = math.sqrt(size[0] * size[1])

    def searched(guess: Alignment, tries: int) -> tuple[Alignment, float, Views]:
        views = Views.read(
            before.sample, partial(guess.sample, after), view, *size, _MOST_PAN * side
        )
        found, views = views.search(_NEAR * side)
        if found.strength - math.log10(tries) < LIKELY:
            return guess, 0, views
        pan = Affine.translation(*np.round(step * np.round(found.shift_px)))
        return replace(guess, correction=guess.correction @ pan), found.strength, views

    guesses = _guesses(grid, after.grid)
    results = [(guess, *searched(guess, len(guesses))) for guess in guesses]
    guess, best, strength, _ = max(results, key=lambda result: result[2])
    if strength < _BEYOND_IMPROVING:
        # A picture that matches surely as it lies is at most a step askew.
        turn = view @ _turn(results[0][3], 1 if results[0][2] > SURE else _TURNS) @ ~view
        turned, better, _ = searched(
            replace(guesses[0], correction=guesses[0].correction @ turn), 1
        )
        # The luckiest of many turns flatters itself.
        if better > max(SURE, 1.3 * strength):
            return guesses[0], turned, better
    return guess, best, strength


def _turn(views: Views, steps: int) -> Affine:
    """The scale and angle at which the second view fits best: roughly, and then in half steps."""
    best = Affine.identity()
    for side_px, turns, step in ((128, steps, 1), (256, 1, 0.5)):
        small = views
        while small.first.valid.size > 2 * side_px**2:
            small = small.halved()
        first, second = small.first, small.second
        rim = round(max(first.grid.shape) / 4)
        grid = Grid(first.grid.width + 2 * rim, first.grid.height + 2 * rim)
        to_second = Affine.translation(*second.grid.centre[0])
        from_grid = Affine.translation(*-grid.centre[0])
        moves = [
            best @ Affine.rotation(_ANGLE_DEG * angle) @ Affine.scale(_ZOOM**scale)
            for angle, scale in itertools.product(
                [step * n for n in range(-turns, turns + 1)], repeat=2
            )
        ]
        images = (second.warped(to_second @ move @ from_grid, grid) for move in moves)
        best = moves[int(np.argmax([match(first, image).strength for image in images]))]
    centre = Affine.translation(*views.first.grid.centre[0])
    turn: Affine = centre @ best @ ~centre
    return turn


def _guesses(before: Grid, after: Grid) -> list[Alignment]:
    """Plain pictures of unequal size show the same extent, or have the same scale."""
    ratios = after.width / before.width, after.height / before.height
    alike = abs(math.log(ratios[0] / ratios[1])) < 0.02
    scales = dict.fromkeys(
        [*ratios, 1.0] if alike and abs(ratios[0] - 1) > 0.02 else [1.0, *ratios]
    )
    to_centre = Affine.translation(after.width / 2, after.height / 2)
    from_centre = Affine.translation(-before.width / 2, -before.height / 2)
    return [Alignment(before, after, to_centre @ Affine.scale(s) @ from_centre) for s in scales]
