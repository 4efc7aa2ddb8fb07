"""A figure with its uncertainty."""

from pydantic import BaseModel, ConfigDict


class Estimate(BaseModel):
    """A figure with its 90% range. Quote the range, not the value alone."""

    model_config = ConfigDict(frozen=True)

    value: float
    """The best single figure."""
    low: float
    """The range's lower end."""
    high: float
    """The range's upper end."""
