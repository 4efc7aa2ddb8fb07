"""Repair cost and residents, building by building and in total over any of them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from dq.errors import InputError
from dq.estimate import Estimate
from dq.grades import GRADES, HEAVY, Grade
from dq.loss.intervals import Z_90, product, within_factor
from dq.loss.stock import FOOTPRINT, Kind, Usual

if TYPE_CHECKING:  # It brings GDAL, which a loss from counts does not need.
    from dq.checking.estimator import Estimator, Floats, Rows

# FEMA Hazus, single-family houses: none, moderate, extensive, complete. In the order of GRADES.
REPAIR_RATIOS = np.array([0.0, 0.10, 0.447, 1.0])
_IS_HEAVY = np.isin(GRADES, HEAVY).astype(float)

# Judgements, not measurements.
_TRACING_FACTOR = 1.3
"""How far off the traced areas and the repair ratios may be for a whole scene, 9 times in 10."""
_SUPPOSED_AREA_RANGE = np.array([1, 1 / 2, 2])
_MOST_RESIZING = 1.5
_ROOF_PER_FOOTPRINT = 2
"""A scene's median roof, with its eaves and annexes, over GEM's footprint; on xbd/train."""
_LARGEST_HOME_M2 = 1000
"""A building of unknown kind beyond this is seldom housing, so the rest of it houses nobody."""


@dataclass(frozen=True, eq=False)
class Damage:
    """The assessed buildings of one scene, for `LossModel.price`.

    Make it with these attributes as its arguments. Every array has one row per building. All but
    the first two are None by default.
    """

    grades: NDArray[np.uint8]
    """An array of `Grade` codes, 1 to 4."""
    probabilities: NDArray[np.floating]
    """An array (n, 4) of each grade's chance, from no damage to destroyed."""
    areas_m2: NDArray[np.floating] | None = None
    """The footprints' areas; None without a scale."""
    values_usd: NDArray[np.floating] | None = None
    """Replacement values that the user gave; NaN where unknown."""
    damage_share: Estimate | None = None
    """An `Estimate` of the share of building area that is badly hit. Its range holds the grading
    error that all buildings share."""
    built_area_loss: float | None = None
    """The share of intact built area that was lost, for the paper's equation."""
    supposed_areas_m2: NDArray[np.floating] | None = None
    """Footprints at the scale that the networks took, where the true one is unknown."""
    kinds: NDArray[np.intp] | None = None
    """Each building's use, as a code of `dq.loss.stock.Kind`."""
    storeys: NDArray[np.floating] | None = None
    """Each building's own storeys; NaN where unknown."""
    estimator: Estimator | None = None
    """Of a checked sample. The totals then follow it, and not each building's grade."""

    def __post_init__(self) -> None:
        count = len(self.grades)
        if not np.isin(self.grades, GRADES).all():
            raise InputError("grades must be 1 to 4. Leave out buildings that were not assessed.")
        if self.probabilities.shape != (count, len(GRADES)):
            raise InputError(f"probabilities must have the shape ({count}, {len(GRADES)}).")
        for name in ("areas_m2", "values_usd", "supposed_areas_m2", "kinds", "storeys"):
            if (amounts := getattr(self, name)) is None:
                continue
            if amounts.shape != (count,) or (amounts < 0).any() or np.isinf(amounts).any():
                raise InputError(f"{name} must hold one amount of 0 or more for each building.")

    @property
    def shows_damage(self) -> bool:
        """Whether any building is damaged."""
        return bool((self.grades != Grade.NO_DAMAGE).any())

    @property
    def priced_by_area(self) -> bool:
        """Whether any building has no value of its own."""
        return self.values_usd is None or bool(np.isnan(self.values_usd).any())

    @property
    def with_own_storeys(self) -> int:
        """How many buildings have storeys of their own."""
        return 0 if self.storeys is None else int(np.isfinite(self.storeys).sum())


@dataclass(frozen=True)
class Totals:
    """Over some buildings. Each is None where it cannot be known, as when there are none."""

    badly_hit: Estimate | None = None
    """How many are major or destroyed."""
    people_affected: Estimate | None = None
    """How many people lived in those."""
    repair_usd: Estimate | None = None


@dataclass(frozen=True, eq=False)
class Exposure:
    """What each building of `damage` is worth, and whom it houses.

    Each array has a row per building: a value, its low end and its high end. The ends come from
    prices and storeys, whose errors all buildings share, so they add up and do not average away.
    """

    damage: Damage
    """The `Damage` that was priced."""
    storeys: Floats
    """The storeys that each building was priced with."""
    values_usd: Floats | None
    """The cost of replacing each; None if no building cost is known."""
    residents: Floats | None
    """The people who live in each; None without a country."""

    @classmethod
    def of(cls, damage: Damage, usual: Usual) -> Self:
        kinds = np.zeros(len(damage.grades), np.intp) if damage.kinds is None else damage.kinds
        cost, storeys, density, footprint = usual.figures[kinds].transpose(1, 0, 2)
        if damage.areas_m2 is not None:
            footprint = np.outer(damage.areas_m2, np.ones(3))
        elif damage.supposed_areas_m2 is not None and kinds.size:
            # The networks' scale and the country's typical building are both rough: meet halfway.
            typical_m2 = _ROOF_PER_FOOTPRINT * usual.figures[Kind.UNKNOWN, FOOTPRINT, 0]
            resizing = math.sqrt(typical_m2 / np.median(damage.supposed_areas_m2))
            resizing = min(max(resizing, 1 / _MOST_RESIZING), _MOST_RESIZING)
            footprint = np.outer(damage.supposed_areas_m2, resizing * _SUPPOSED_AREA_RANGE)
        storeys = _own_or(damage.storeys, storeys)
        values = _own_or(damage.values_usd, _products(footprint, storeys, cost))
        residents = _products(footprint, storeys, density)
        unknown = kinds == Kind.UNKNOWN
        residents[unknown] /= np.maximum(footprint[unknown, :1] / _LARGEST_HOME_M2, 1)
        return cls(damage, storeys, values, residents)

    @cached_property
    def repair_usd(self) -> Floats | None:
        """Each building's repair cost, as one value without ends."""
        ratios = REPAIR_RATIOS[self.damage.grades - 1]
        return None if self.values_usd is None else self.values_usd[:, 0] * ratios

    def totals(self, rows: Rows = slice(None)) -> Totals:
        """Totals some of the buildings, such as a district's.

        Args:
            rows: NumPy indices into the arrays. By default, all.

        Returns:
            `badly_hit`, `people_affected` and `repair_usd`, each an `Estimate` or None. The values
            of disjoint picks add up to that of the whole.
        """
        if not len(self.damage.grades[rows]):
            return Totals()
        hit = self._graded(np.ones(len(self.damage.grades)), _IS_HEAVY, rows)
        low, high = min(round(hit.low), hit.value), max(round(hit.high), hit.value)
        return Totals(
            badly_hit=Estimate(value=hit.value, low=low, high=high),
            people_affected=self._total(self.residents, _IS_HEAVY, rows),
            repair_usd=self._total(self.values_usd, REPAIR_RATIOS, rows),
        )

    def _total(self, amounts: Floats | None, ratios: Floats, rows: Rows) -> Estimate | None:
        if amounts is None:
            return None
        total, amounts = self._graded(amounts[:, 0], ratios, rows), amounts[rows]
        ends = ratios[self.damage.grades[rows] - 1] @ amounts
        ends = ends if ends[0] else amounts.sum(axis=0)
        if not ends[0]:
            return total
        shared = Estimate(value=1, low=ends[1] / ends[0], high=ends[2] / ends[0])
        return product(total, shared, within_factor(1, _TRACING_FACTOR))

    def _graded(self, amounts: Floats, ratios: Floats, rows: Rows) -> Estimate:
        """The sum of each amount times its grade's ratio, with the doubt of the grades alone."""
        if self.damage.estimator:
            return self.damage.estimator.total(amounts, ratios, rows)
        amounts = amounts[rows]
        index, chances = self.damage.grades[rows] - 1, self.damage.probabilities[rows]
        total, expected = float(amounts @ ratios[index]), chances @ ratios
        scatter = Z_90 * math.sqrt(amounts**2 @ np.maximum(chances @ ratios**2 - expected**2, 0))
        lean = float(amounts @ expected) - total

        # The scene's damage share may be off for all its buildings at once. Its range says what
        # part of the heavy grades may be false, and what part of the light ones may be heavy.
        false = missed = 0.0
        if share := self.damage.damage_share:
            heavy = _IS_HEAVY[index]
            false = (
                (share.value - share.low) / (share.value or 1) * (amounts * heavy @ ratios[index])
            )
            missed = (share.high - share.value) / (1 - share.value or 1) * (amounts @ (1 - heavy))
            missed *= ratios[_IS_HEAVY > 0].mean()
        low = total - math.hypot(scatter, false, min(lean, 0))
        high = total + math.hypot(scatter, missed, max(lean, 0))
        return Estimate(value=total, low=max(low, 0), high=max(min(high, amounts.sum()), total))


def _own_or(own: NDArray[np.floating] | None, usual: Floats) -> Floats:
    return usual if own is None else np.where(np.isnan(own)[:, None], usual, own[:, None])


def _products(*factors: Floats) -> Floats:
    """`intervals.product`, row by row."""
    stacked = np.maximum(factors, 1e-12)
    down, up = np.linalg.norm(np.log(stacked[..., 1:] / stacked[..., :1]), axis=0).T
    values = np.prod([each[:, 0] for each in factors], axis=0)
    return np.column_stack([values, values * np.exp(-down), values * np.exp(up)])
