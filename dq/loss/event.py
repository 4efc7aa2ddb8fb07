"""An event's whole economic loss, by whichever method the inputs allow, and what it rests on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dq.estimate import Estimate
from dq.loss.circumstances import Circumstances
from dq.loss.frozen import Frozen
from dq.loss.intervals import at_least, product, scaled, within_factor
from dq.loss.parameters import Markup, Parameters
from dq.loss.regression import Counts, Regression, predict
from dq.loss.repair import Damage, Exposure
from dq.loss.severity import Severity
from dq.loss.stock import CostSource

Scope = Literal["in_view", "whole_event"]
Method = Literal["repair_cost", "counts", "deaths", "paper"]
"""What set the event loss. `deaths`: the toll implied more than the damage in view."""


class Assumptions(Frozen):
    """With the model's revision and the grades, enough to repeat the figures."""

    given: Circumstances
    dollar_year: int
    gdp_per_head_usd: float | None
    gdp_year: int | None
    cost_per_m2_usd: Estimate | None
    cost_source: CostSource = "curve"
    storeys: Estimate
    """Like the cost, for a building whose footprint does not say."""
    buildings_with_own_storeys: int = 0
    residents_per_m2: Estimate | None = None
    repair_ratios: dict[str, float]
    event_loss_method: Method | None
    markup: Markup | None
    regression: Regression | None


class Headline(Frozen):
    """What `dq loss` prints."""

    event_loss_usd: Estimate | None
    severity: Severity | None
    dollar_year: int
    warnings: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Losses:
    """What `LossModel` makes of some damage.

    A figure that cannot be known is None, and a warning says what would supply it.
    """

    exposure: Exposure | None
    """Each assessed building's amounts, as an `Exposure`; None for a loss from counts."""
    building_damage_usd: Estimate | None
    """An `Estimate` of the repair cost of the buildings in view."""
    badly_hit: Estimate | None
    """An `Estimate` of how many buildings are major or destroyed."""
    people_affected: Estimate | None
    """An `Estimate` of how many people lived in those."""
    event_loss_usd: Estimate | None
    """An `Estimate` of the repair cost and all other economic loss."""
    loss_scope: Scope
    """What the event loss and the severity stand for: "in_view" or "whole_event"."""
    severity: Severity | None
    """"gentle", "medium" or "severe"."""
    dollar_year: int
    """The year whose US dollars these are."""
    assumptions: Assumptions
    """The costs, storeys and method that the figures rest on."""
    scope_note: str
    """`loss_scope` in a sentence."""
    warnings: tuple[str, ...]
    """What to know before quoting the figures."""

    @property
    def repair_usd(self) -> NDArray[np.float64] | None:
        """An array of each assessed building's repair cost."""
        return self.exposure.repair_usd if self.exposure else None

    def headline(self) -> Headline:
        return Headline.model_validate(self, from_attributes=True)


@dataclass(frozen=True)
class EventLoss:
    usd: Estimate
    method: Method
    regression: Regression | None = None


def from_counts(
    parameters: Parameters, destroyed: float | None, given: Circumstances
) -> EventLoss | None:
    """By regression. `destroyed` is the count in view."""
    if not destroyed and not given.deaths:
        return None
    wealth = parameters.economy.wealth(given.country)
    counts = Counts(
        destroyed=destroyed and destroyed / (given.coverage or 1),
        deaths=given.deaths,
        gdp_per_head_usd=wealth.gdp_per_head_usd if wealth else None,
        country=given.country,
        hazard=given.hazard,
    )
    usd, regression = predict(parameters.regressions, counts)
    return EventLoss(usd, "counts", regression)


def from_imagery(
    parameters: Parameters, damage: Damage, repair_usd: Estimate | None, given: Circumstances
) -> EventLoss | None:
    """From the repair cost, which is None only where no building was assessed."""
    if not damage.shows_damage and not given.deaths:
        return None
    if given.loss_model == "paper":
        if damage.built_area_loss is None:
            return None
        usd = parameters.equation_one.predict(damage.built_area_loss, given.deaths)
        return EventLoss(at_least(usd, repair_usd) if repair_usd else usd, "paper")

    markup = within_factor(parameters.markup.ratio, parameters.markup.interval_factor)
    all_repairs = scaled(repair_usd or within_factor(0, 1), 1 / (given.coverage or 1))
    priced = at_least(product(all_repairs, markup), all_repairs)
    if toll := from_counts(parameters, None, given):
        # However little is in view, 19 in 20 events with this many deaths cost more than this.
        floor = scaled(toll.usd, toll.usd.low / toll.usd.value)
        if floor.value > priced.value:
            return EventLoss(at_least(priced, floor), "deaths", toll.regression)
        priced = at_least(priced, floor)
    return EventLoss(priced, "repair_cost")
