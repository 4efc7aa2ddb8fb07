"""Totals over any of the buildings, corrected by the answers to a sample.

For "worse than this grade", the buildings fall into two strata: those of which the model says so,
and the rest. In each, the model's odds are shifted until they account for the weighted answers.
The range holds every shift that a score test accepts, as Wilson's interval does for a plain share,
so it stays open where the answers show no error. The strata's errors add in quadrature.
"""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dq.buildings.inventory import Buildings
from dq.buildings.share import outline_allowance
from dq.checking.sampling import counted
from dq.estimate import Estimate
from dq.grades import GRADES, Grade

Floats = NDArray[np.float64]
Rows = NDArray[np.intp] | NDArray[np.bool_] | slice

_Z = 1.7
"""A little over the normal's 1.645, as with Student's t for a few dozen answers."""
_LEVELS = np.linspace(-6, 6, 25)
"""The model's log odds are rounded to these, so that trying every shift costs little."""
_TRUST = 0.6
"""How much of a difference in those holds on a new event."""
_SHIFTS = np.array([-np.inf, *np.linspace(-12, 12, 1199), np.inf])
_LAST = len(_SHIFTS) - 1
_CHANCES = 1 / (1 + np.exp(-np.add.outer(_SHIFTS, _TRUST * _LEVELS)))
_AGAINST = 1 - _CHANCES
_SPREADS = _CHANCES * _AGAINST
_SKEWS = _SPREADS * (1 - 2 * _CHANCES)
_DISTRICT_REACH = 100
"""In steps of shift, odds of 7 to 1: how far a part with few answers may differ from the scene."""
_MISSED = 0.25
"""Buildings that dq may have missed or merged, for each that it found."""


@dataclass(frozen=True, eq=False)
class Estimator:
    """Every array has one row per assessed building."""

    rows: NDArray[np.intp]
    grades: NDArray[np.uint8]
    areas: Floats
    known: NDArray[np.bool_]
    """The user gave its grade."""
    predicted: NDArray[np.uint8]
    levels: NDArray[np.intp]
    """(n, 3): of the chance of being worse than each grade."""
    drawn: NDArray[np.intp]
    others: Floats
    """For how many others each answers: 1 / chance - 1 if it was drawn, else NaN."""
    all_found: bool
    _scene_shifts: dict[object, tuple[int, int, int, int]] = field(default_factory=dict)
    """The same for every district."""

    @classmethod
    def of(cls, buildings: Buildings, all_found: bool) -> Self | None:
        """None until a building of the sample has the user's grade."""
        rows, chances = counted(buildings)
        if not buildings.by_user[rows].any():
            return None
        others, kept = np.full(len(buildings), np.nan), buildings.assessed
        others[rows] = 1 / chances - 1
        grades, probabilities = buildings.predicted
        worse = (1 - np.nan_to_num(probabilities[kept]).cumsum(axis=1)[:, :-1]).clip(1e-9, 1 - 1e-9)
        return cls(
            rows=np.arange(kept.sum()),
            grades=buildings.grades[kept],
            areas=buildings.areas_px[kept],
            known=buildings.by_user[kept],
            predicted=grades[kept],
            levels=np.digitize(np.log(worse / (1 - worse)), (_LEVELS[1:] + _LEVELS[:-1]) / 2),
            drawn=np.flatnonzero(np.isfinite(others[kept])),
            others=others[kept],
            all_found=all_found,
        )

    def total(self, amounts: Floats, ratios: Floats, rows: Rows = slice(None)) -> Estimate:
        """The sum over `rows` of each amount times its grade's ratio, which rises from 0 to 1.

        The values of disjoint rows add up to that of the whole.
        """
        whole = float(amounts[rows].sum())
        # The steps from grade to grade err together at worst, so their ends add.
        steps = [(at, step) for at, step in enumerate(np.diff(ratios)) if step]
        value, low, high = np.sum([x * self._worse(amounts, at, rows) for at, x in steps], axis=0)
        high = high if self.all_found else value + math.hypot(high - value, _MISSED * value)
        return self._allowing(value, low, high, whole)

    def share(self, rows: Rows = slice(None)) -> Estimate | None:
        """Of the area, that which is major or destroyed."""
        if not (whole := float(self.areas[rows].sum())):
            return None
        value, low, high = self._worse(self.areas, GRADES.index(Grade.MINOR), rows) / whole
        share = self._allowing(value, low, high, 1)
        return Estimate(**{name: round(each, 4) for name, each in share})

    def counts(self, rows: Rows = slice(None)) -> NDArray[np.intp]:
        """Whole buildings of each of `GRADES`, which add up."""
        ones = np.broadcast_to(1.0, len(self.grades))
        damaged, heavy, destroyed = (round(self._worse(ones, at, rows)[0]) for at in range(3))
        return -np.diff([len(ones[rows]), max(damaged, heavy), heavy, min(destroyed, heavy), 0])

    def _allowing(self, value: float, low: float, high: float, whole: float) -> Estimate:
        if whole and not self.all_found:
            least, most = outline_allowance(value / whole)
            low = value - math.hypot(value - low, value - least * whole)
            high = value + math.hypot(high - value, most * whole - value)
        value = min(value, whole)
        return Estimate(value=value, low=min(max(low, 0), value), high=min(max(high, value), whole))

    def _worse(self, amounts: Floats, at: int, rows: Rows) -> Floats:
        """The amount on the buildings that are worse than `GRADES[at]`: value, low and high."""
        own, known, drawn = amounts[rows], self.known[rows], np.isfinite(self.others[rows])
        drawn_here = self.rows[rows][drawn]
        grade, levels = GRADES[at].value, self.levels[rows, at]
        sure = own @ (known & (self.grades[rows] > grade))
        value, least, most, down, up = sure, sure, sure, 0.0, 0.0
        for said in (False, True):
            inside = ~known & ((self.predicted[rows] > grade) == said)
            rest, squares, unsure = (
                np.bincount(levels, each * inside, len(_LEVELS))
                for each in (own * ~drawn, own**2 * ~drawn, own * drawn)
            )
            if (key := (at, said, amounts[self.drawn].tobytes())) not in self._scene_shifts:
                self._scene_shifts[key] = self._shifts(amounts, at, said, self.drawn, _LAST * said)
            low, best, high, steady = self._scene_shifts[key]
            if len(own) < len(amounts):
                own_low, best, own_high, _ = self._shifts(amounts, at, said, drawn_here, best)
                low = max(own_low, min(low, best) - _DISTRICT_REACH)
                high = min(own_high, max(high, best) + _DISTRICT_REACH)
            lowest, middle, highest = _CHANCES[[low, best, high]] @ rest
            below, above = _Z**2 * _SPREADS[[low, high]] @ squares
            down += min((middle - lowest) ** 2 + below, middle**2)
            up += min((highest - middle) ** 2 + above, (rest.sum() - middle) ** 2)
            value += _CHANCES[steady] @ (rest + unsure)
            least, most = least + middle, most + middle + unsure.sum()
        return np.array([value, least - math.sqrt(down), most + math.sqrt(up)])

    def _shifts(
        self, amounts: Floats, at: int, said: bool, drawn: NDArray[np.intp], unanswered: int
    ) -> tuple[int, int, int, int]:
        """As rows of `_CHANCES`: a stratum's least, likeliest and greatest, and that to quote."""
        drawn = drawn[(self.predicted[drawn] > GRADES[at].value) == said]
        weights, known = amounts[drawn] * self.others[drawn], self.known[drawn]
        if not (answers := np.count_nonzero(weights * known)):
            return 0, unanswered, _LAST, unanswered
        levels, worse = self.levels[drawn, at], self.grades[drawn] > GRADES[at]
        yes, no, unsure, squares, cubes = (
            np.bincount(levels, weights * each, len(_LEVELS)).astype(float)
            for each in (known & worse, known & ~worse, ~known, weights, weights**2)
        )

        def excess(yes: Floats, no: Floats) -> Floats:
            return np.asarray(_AGAINST @ yes - _CHANCES @ no)

        best = int(np.abs(excess(yes, no)).argmin())
        # With the weight of one answer for the model, the first answer alone cannot set a total.
        model = (yes + no) / answers
        steady = int(np.abs(excess(yes + model * said, no + model * (not said))).argmin())

        variance = _SPREADS @ squares
        # Rare errors come in whole buildings, so their sum has a longer tail than a normal one.
        tail = _SKEWS @ cubes / np.maximum(2 * variance, 1e-300)
        # Where the model's odds mislead, the answers scatter more than those imply.
        scatter = np.sum((weights * known * (worse - _CHANCES[best, levels])) ** 2)
        reach = _Z * np.sqrt(variance * max(1, scatter / max(variance[best], 1e-300)))
        # "Cannot tell" may be damage or none, so each end of the range takes it its own way.
        low = np.argmax(excess(yes, no + unsure) <= reach + np.maximum(tail, 0))
        high = np.argmax((excess(yes + unsure, no) >= np.minimum(tail, 0) - reach)[::-1])
        return int(low), best, _LAST - int(high), steady
