"""What the user knows about a disaster that the images do not show."""

from typing import Literal

from pydantic import field_validator

from dq.loss.countries import find_country, similar_country
from dq.loss.hazards import HAZARDS, Hazard, find_hazard
from dq.options import OptionRecord, declare


class Circumstances(OptionRecord):
    """What you know of the disaster. Changing one reprices a result, without the networks.

    Give them to `assess` or `Assessment.repriced` as keywords. `LossModel` takes them as one
    record, which `Circumstances.checked` makes. docs/loss.md has how each is used.
    """

    country: str | None = declare(
        "Country", "A name or an ISO code.", advice="a name or ISO code, such as Lebanon or LBN"
    )
    """It sets the building cost, the storeys and the residents. An image with coordinates finds its
    own."""
    deaths: int | None = declare("Deaths", "People killed.", ge=0, le=100_000_000)
    """Give the whole event's toll. It counts towards its loss and its severity."""
    hazard: Hazard | None = declare(
        "Hazard", "Such as earthquake or flood.", advice=f"one of {', '.join(HAZARDS)}"
    )
    """It informs a loss from counts, and picks the past events to compare with. It changes no
    grade."""
    coverage: float | None = declare(
        "Coverage (%)",
        "The share of the damaged area in view, or counted.",
        advice="a share from 0.000001 to 1",
        ge=1e-6,
        le=1,
        percent=True,
    )
    """Without it, the event loss stands for the ground in view. With it, the rest is taken to be
    hit as hard."""
    loss_model: Literal["dq", "paper"] = declare(
        "Loss model", "dq, or paper for its Equation 1.", "dq"
    )
    """It sets the event loss alone."""
    cost_per_m2_usd: float | None = declare(
        "Building cost",
        "Your own building cost, in US dollars per m2 of floor.",
        advice="US dollars per m2 of floor, above 0 and up to 1,000,000",
        gt=0,
        le=1e6,
    )
    """By default the country's."""
    storeys: float | None = declare("Storeys", "The buildings' usual storeys.", ge=1, le=200)
    """It serves where a footprint does not say. By default the country's."""

    @classmethod
    def _advice(cls, name: str, value: object) -> str:
        similar = similar_country(str(value)) if name == "country" else None
        return (f"Did you mean {similar}? " if similar else "") + super()._advice(name, value)

    @field_validator("country")
    @classmethod
    def _country_code(cls, text: str | None) -> str | None:
        if text is None:
            return None
        if code := find_country(text):
            return code
        raise ValueError("unknown country")

    @field_validator("hazard", mode="before")
    @classmethod
    def _hazard_name(cls, text: object) -> object:
        return (find_hazard(text) or text) if isinstance(text, str) else text

    @field_validator("loss_model", mode="before")
    @classmethod
    def _lower_case(cls, text: object) -> object:
        return text.strip().lower() if isinstance(text, str) else text
