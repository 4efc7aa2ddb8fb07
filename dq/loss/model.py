"""The loss model: repair cost, event loss and severity."""

import heapq
import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from dq.errors import InputError, option
from dq.estimate import Estimate
from dq.grades import GRADES
from dq.loss import caveats
from dq.loss.circumstances import Circumstances
from dq.loss.event import Assumptions, EventLoss, Losses, from_counts, from_imagery
from dq.loss.hazards import Hazard
from dq.loss.history import History, PastEvent, for_readers, read_history
from dq.loss.parameters import Parameters
from dq.loss.regression import as_destroyed
from dq.loss.repair import REPAIR_RATIOS, Damage, Exposure, Totals
from dq.loss.severity import Centre, Severity
from dq.loss.stock import Kind
from dq.models import store
from dq.staging import staged

MOST_DESTROYED = 1_000_000_000
_FEWEST_ALIKE = 3


@dataclass(frozen=True)
class LossModel:
    """Turns damage into dollars and a severity. It needs no imagery, and no torch.

    Get one from `LossModel.from_pretrained`. docs/loss.md has the method and its error.

    Example:
        >>> model = dq.LossModel.from_pretrained()
        >>> given = dq.Circumstances.checked(deaths=120, country="Peru")
        >>> losses = model.price_counts(5000, given)
        >>> losses.event_loss_usd
        Estimate(value=..., low=..., high=...)
        >>> len(model.nearest_events(losses.event_loss_usd.value, deaths=120))
        3
        >>> model.severity(50e9, deaths=2000)
        'severe'
    """

    parameters: Parameters = field(repr=False)
    """The fitted regressions, clusters and countries' figures."""
    folder: Path | None = None
    """Where it was loaded from; None if it came with a saved result."""

    @classmethod
    def from_pretrained(
        cls, source: store.Location | None = None, revision: str | None = None
    ) -> Self:
        """Loads a loss model.

        Args:
            source: The model's own folder, or its Hub repo as `owner/name`. By default, the one
                that `assess` would use.
            revision: A branch, tag or commit of the Hub repo. By default the latest.

        Raises:
            ModelError: The model is missing, damaged or of a newer format.
        """
        folder = store.fetch(source, revision) if source else store.locate("loss", None, revision)
        return cls(Parameters.load(folder), folder)

    def save_pretrained(self, folder: store.Location) -> None:
        """Writes the model as a folder that `LossModel.from_pretrained` loads.

        Args:
            folder: It is made if need be. A model that is already in it is replaced.
        """
        files = (store.WEIGHTS_FILE, store.CONFIG_FILE)
        with staged(Path(folder), files, overwrite=True) as scratch:
            self.parameters.save(scratch)

    @property
    def dollar_year(self) -> int:
        """The year whose US dollars all its amounts are in."""
        return self.parameters.economy.dollar_year

    def price(self, damage: Damage, circumstances: Circumstances | None = None) -> Losses:
        """Prices graded buildings, as `Assessment.losses` does.

        Args:
            damage: The buildings of one scene, as a `Damage`.
            circumstances: The country, deaths and so on, as `Circumstances`. By default nothing is
                known.

        Returns:
            The `Losses`. A repair cost needs a country, a building cost or each building's value.

        Example:
            >>> import numpy as np
            >>> from dq.loss import Damage
            >>> grades = np.array([dq.Grade.NO_DAMAGE, dq.Grade.DESTROYED])
            >>> damage = Damage(grades, np.eye(4)[grades - 1], values_usd=np.array([90e3, 150e3]))
            >>> round(model.price(damage, given).building_damage_usd.value)
            150000
        """
        given = circumstances or Circumstances()
        usual = self.parameters.stock.usual(given, self.parameters.economy)
        exposure = Exposure.of(damage, usual)
        event = from_imagery(self.parameters, damage, exposure.totals().repair_usd, given)
        warnings = list(caveats.about_buildings(damage, usual, given))
        if given.loss_model == "paper":
            warnings += caveats.about_paper(self.parameters.equation_one, damage, given)
        # The world's typical building gives an event's order of magnitude, but no figure to quote.
        if usual.cost_source == "world" and damage.priced_by_area:
            exposure = replace(exposure, values_usd=None)
        if given.country is None:
            exposure = replace(exposure, residents=None)
        return self._losses(exposure, event, given, warnings)

    def price_counts(
        self,
        destroyed: float | None,
        circumstances: Circumstances | None = None,
        damaged: float | None = None,
    ) -> Losses:
        """Estimates what a whole event cost, from its buildings destroyed or its deaths.

        Args:
            destroyed: How many buildings were destroyed, or None if that is unknown. With a
                `coverage`, both counts are of that share of the damaged area.
            circumstances: The deaths, country, hazard and coverage, as `Circumstances`. By default
                nothing is known.
            damaged: How many buildings were damaged. They count only where they far outnumber the
                destroyed, as in a flood.

        Returns:
            The `Losses`, with an event loss and a severity but no figure for buildings or people.

        Raises:
            InputError: There is neither a count nor deaths, a count is out of range, or
                `loss_model` is "paper", which needs imagery.
        """
        given = circumstances or Circumstances()
        for name, count in (("destroyed", destroyed), ("damaged", damaged)):
            if count is not None and not 0 <= count <= MOST_DESTROYED:
                raise InputError(
                    f"{count} is not a usable value for {option(name)}. "
                    f"Give a count from 0 to {MOST_DESTROYED:,}."
                )
        destroyed = as_destroyed(destroyed, damaged)
        if destroyed is None and given.deaths is None:
            raise InputError("There is nothing to go on. Give the destroyed buildings or deaths.")
        if given.loss_model == "paper":
            raise InputError(
                f"The paper's equation needs imagery. Use {option('loss_model', 'dq')}."
            )
        given = given.model_copy(update={"coverage": given.coverage or 1.0})
        return self._losses(None, from_counts(self.parameters, destroyed, given), given, [])

    def severity(self, loss_usd: float, deaths: int, year: int | None = None) -> Severity | None:
        """Classes an event by its loss and its deaths.

        Args:
            loss_usd: The event's whole loss, in US dollars.
            deaths: People killed.
            year: The year whose dollars `loss_usd` is in. By default `dollar_year`.

        Returns:
            "gentle", "medium" or "severe"; None if there is neither a loss nor a death.

        Raises:
            InputError: A figure is negative, or the year has no price index.
        """
        economy = self.parameters.economy
        _check_harm(loss_usd, deaths)
        if year is not None and year not in economy.price_years:
            first, *_, last = economy.price_years
            raise InputError(f"There is no price index for {year}. Give {first} to {last}.")
        if not loss_usd and not deaths:
            return None
        loss_usd *= economy.inflation_since(year or economy.dollar_year)
        return self.parameters.clusters.severity(loss_usd, deaths)

    @property
    def centres(self) -> tuple[Centre, ...]:
        """The typical event of each class, from gentle to severe, each with its `severity`,
        `loss_usd` and `deaths`, and the number of `events` in its cluster."""
        return self.parameters.clusters.typical()

    @property
    def past_events(self) -> tuple[PastEvent, ...]:
        """NOAA's earthquakes, tsunamis and eruptions, oldest first, each a `PastEvent`. The
        clusters are EM-DAT's."""
        return self.events_like(None)

    def events_like(self, hazard: Hazard | None) -> tuple[PastEvent, ...]:
        """Lists NOAA's events of one hazard.

        Args:
            hazard: Such as "flood", spelt as in the table of `Circumstances`.

        Returns:
            A tuple of `PastEvent`. For None, or a hazard with fewer than three, it is
            `past_events`.
        """
        history, hazard = self._history, Circumstances.checked(hazard=hazard).hazard
        own = [each for each in history.noaa + history.weather if each.hazard == hazard]
        events = own if len(own) >= _FEWEST_ALIKE else history.noaa
        return for_readers(tuple(events), self.parameters.economy, self.parameters.clusters)

    def nearest_events(
        self, loss_usd: float, deaths: int | None, count: int = 3, hazard: Hazard | None = None
    ) -> tuple[PastEvent, ...]:
        """Finds the past events that are most like one, to set it beside them.

        Args:
            loss_usd: Its loss, in US dollars of `dollar_year`.
            deaths: Its deaths, or None to compare by loss alone.
            count: How many to return.
            hazard: Which events to choose from, as for `LossModel.events_like`.

        Returns:
            A tuple of `PastEvent`, nearest first.
        """
        _check_harm(loss_usd, deaths)
        place, axes = self.parameters.clusters.standardised, 1 if deaths is None else 2
        here = place(loss_usd, deaths or 0)[:axes]

        def distance(event: PastEvent) -> float:
            return math.dist(place(event.loss_usd, event.deaths)[:axes], here)

        return tuple(heapq.nsmallest(count, self.events_like(hazard), key=distance))

    @cached_property
    def _history(self) -> History:
        return read_history(self.folder)

    def _losses(
        self,
        exposure: Exposure | None,
        event: EventLoss | None,
        given: Circumstances,
        warnings: Iterable[str],
    ) -> Losses:
        wealth = self.parameters.economy.wealth(given.country)
        method = event.method if event else None
        totals = exposure.totals() if exposure else Totals()
        usual = self.parameters.stock.usual(given, self.parameters.economy)
        cost, storeys, residents, _ = (
            Estimate(value=value, low=low, high=high)
            for value, low, high in usual.figures[Kind.UNKNOWN]
        )
        return Losses(
            exposure=exposure,
            building_damage_usd=totals.repair_usd,
            badly_hit=totals.badly_hit,
            people_affected=totals.people_affected,
            event_loss_usd=event.usd if event else None,
            loss_scope="whole_event" if given.coverage or method == "paper" else "in_view",
            severity=self.severity(event.usd.value, given.deaths or 0) if event else None,
            dollar_year=self.dollar_year,
            assumptions=Assumptions(
                given=given,
                dollar_year=self.dollar_year,
                gdp_per_head_usd=wealth.gdp_per_head_usd if wealth else None,
                gdp_year=wealth.year if wealth else None,
                cost_per_m2_usd=cost,
                cost_source=usual.cost_source,
                storeys=storeys,
                buildings_with_own_storeys=exposure.damage.with_own_storeys if exposure else 0,
                residents_per_m2=residents if given.country else None,
                repair_ratios={grade.key: REPAIR_RATIOS[at] for at, grade in enumerate(GRADES)},
                event_loss_method=method,
                markup=self.parameters.markup if method == "repair_cost" else None,
                regression=event.regression if event else None,
            ),
            scope_note=caveats.scope_note(event, given),
            warnings=(*warnings, *caveats.about_event(event, given)),
        )


def _check_harm(loss_usd: float, deaths: int | None) -> None:
    if not 0 <= loss_usd < math.inf:
        raise InputError(f"{loss_usd} is not a usable loss. Give US dollars, 0 or more.")
    Circumstances.checked(deaths=deaths)
