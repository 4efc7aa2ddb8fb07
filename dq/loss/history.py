"""Past disasters with a known loss, to set a new one beside."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from dq.errors import ModelError
from dq.loss.countries import country_name
from dq.loss.economy import Economy
from dq.loss.frozen import Frozen
from dq.loss.hazards import Hazard
from dq.loss.severity import Clusters, Severity
from dq.models.store import SHIPPED, locate

EVIDENCE_FILE = "evidence.json"


@dataclass(frozen=True)
class Event:
    """As every table of disasters is read."""

    name: str
    year: int | None
    country: str | None
    hazard: Hazard | None
    deaths: float
    destroyed: float | None
    nominal_loss_usd: float

    def loss_usd(self, economy: Economy) -> float:
        """In the model's dollars, as an undated loss is taken to be.

        A year outside the price index gets the nearest year's prices.
        """
        years = economy.price_years
        priced_in = min(max(self.year or economy.dollar_year, years[0]), years[-1])
        return self.nominal_loss_usd * economy.inflation_since(priced_in)


class PastEvent(Frozen):
    """A past disaster whose loss is known."""

    name: str
    """Such as `Haiti earthquake 2010`."""
    place: str
    """Its place or name, as NOAA spells it."""
    year: int | None
    """The year in which it struck."""
    hazard: Hazard | None
    """Such as "earthquake"."""
    loss_usd: float
    """Its reported loss, in US dollars of `LossModel.dollar_year`."""
    deaths: int
    """People killed."""
    severity: Severity
    """Its class, by `LossModel.severity`."""

    @classmethod
    def of(cls, event: Event, economy: Economy, clusters: Clusters) -> Self:
        where = country_name(event.country) if event.country else event.name
        name = " ".join(str(part) for part in (where, event.hazard, event.year) if part)
        loss_usd = event.loss_usd(economy)
        return cls(
            name=event.name if str(event.year) in event.name else name,
            place=event.name,
            year=event.year,
            hazard=event.hazard,
            loss_usd=loss_usd,
            deaths=round(event.deaths),
            severity=clusters.severity(loss_usd, event.deaths),
        )


@lru_cache(16)  # Every page with a loss shows them.
def for_readers(
    events: tuple[Event, ...], economy: Economy, clusters: Clusters
) -> tuple[PastEvent, ...]:
    return tuple(PastEvent.of(each, economy, clusters) for each in events)


class History(BaseModel):
    noaa: tuple[Event, ...]
    """Earthquakes, tsunamis and eruptions."""
    weather: tuple[Event, ...] = ()
    """Billion-dollar disasters in the United States."""


def read_history(model_folder: Path | None) -> History:
    """NOAA's events from a model's folder. `dq fit` stores no event, so the shipped ones serve."""
    if not (model_folder and (model_folder / EVIDENCE_FILE).exists()):
        model_folder = locate("loss", SHIPPED)
    path = model_folder / EVIDENCE_FILE
    try:
        return History.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        raise ModelError(f"{path} is damaged. Download the model again.") from error
