"""`dq.json`: how dq uses a network, beside the `config.json` that other libraries read."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from dq.errors import ModelError
from dq.models.store import SETTINGS_FILE

FORMAT_VERSION = 2
NO_IMAGE = 116
"""The grey that stands for a *before* that there is not."""
PER_DATE = ("hidden", "built", "rubble", "scale")
"""The grader's outputs that each date has on its own."""
HANDED_ON = ("at_8", "at_16", "roofs")
"""The features of *before* that the grader's first stage hands to its second."""


class Calibration(BaseModel):
    """What turns a grader's raw output into decisions. Training fits it on held-out pairs."""

    model_config = ConfigDict(frozen=True)

    building_threshold: float = 0.5
    edge_threshold: float = 0.5
    grade_bias: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    debris_bias: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    """What new debris all around a building adds to `grade_bias`."""
    temperature: float = 1.0
    shared_error: float = 1.0
    """Standard deviation of the error that a scene's buildings share, in log-odds of damage."""


class Settings(BaseModel):
    """The ground that a network expects to see."""

    model_config = ConfigDict(frozen=True)

    format_version: int
    """The earliest that can hold this model."""
    gsd_m: float
    window_px: int
    after_only: bool | None = None
    """Whether it has learned to grade without a *before*."""
    calibration: Calibration | None = None
    left_out: dict[str, Calibration] | None = None
    """For each unseen event that the calibration was fitted on, one that was fitted without it."""

    @classmethod
    def read(cls, folder: Path) -> "Settings":
        path = folder / SETTINGS_FILE
        try:
            text = path.read_bytes()
            version = _Version.model_validate_json(text).format_version
            if version > FORMAT_VERSION:
                raise ModelError(
                    f"{folder} is in model format {version}, and this dq reads format "
                    f"{FORMAT_VERSION}. Upgrade dq."
                )
            return cls.model_validate_json(text)
        except (OSError, ValidationError) as error:
            raise ModelError(
                f"{path} is missing or damaged. Name a folder that `dq train` wrote, or download "
                "the model again."
            ) from error

    def write(self, folder: Path) -> None:
        text = self.model_dump_json(indent=2, exclude_unset=True, exclude_none=True)
        (folder / SETTINGS_FILE).write_text(text + "\n")


class _Version(BaseModel):
    format_version: int
