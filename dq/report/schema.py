"""`report.json`. A figure that cannot be known is null."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
import shapely
from pydantic import BaseModel, ValidationError

from dq.buildings.inventory import Buildings, Gain
from dq.checking.sampling import counted
from dq.checking.weakness import Weakness
from dq.errors import InputError
from dq.estimate import Estimate
from dq.imagery.sources import Source
from dq.loss import Assumptions, Severity
from dq.loss.event import Scope
from dq.pipeline.findings import Findings, Input
from dq.pipeline.options import Options

SCHEMA_VERSION = 1


class Imagery(BaseModel, frozen=True):
    gsd_m: float | None
    supposed_gsd_m: float | None
    """The scale that the networks took, where `gsd_m` is unknown."""
    shift_px: tuple[float, float]
    """How far *after* lay from *before*, right and down, in BEFORE's pixels."""
    assessed_share: float
    coordinates: Literal["WGS 84", "pixels"]
    """Of the outlines in the other files."""


class BuiltArea(BaseModel, frozen=True):
    before: float
    after: float


class Counts(BaseModel, frozen=True):
    """How many buildings have each `Grade`."""

    no_damage: int
    """Those with no damage that shows from above."""
    minor: int
    """Those with minor damage."""
    major: int
    """Those with major damage."""
    destroyed: int
    """Those destroyed."""
    not_assessed: int
    """Those that could not be seen well enough. They may be damaged too."""

    @property
    def assessed(self) -> int:
        """All but `not_assessed`."""
        return self.no_damage + self.minor + self.major + self.destroyed


class Totals(BaseModel, frozen=True):
    """Over some of the buildings, such as a district's."""

    buildings: Counts
    damage_share: Estimate | None
    badly_hit: Estimate | None
    people_affected: Estimate | None
    repair_usd: Estimate | None


class Flood(BaseModel, frozen=True):
    water_m2: float | None
    """Ground that is newly under water."""
    buildings_in_water: int

    @classmethod
    def of(cls, findings: Findings) -> Self | None:
        if findings.water is None or not findings.assessed_share:
            return None
        wet, pixel_m2 = findings.buildings.in_water, findings.pixel_area_m2
        return cls(
            water_m2=pixel_m2 and round(pixel_m2 * shapely.area(findings.water).sum()),
            buildings_in_water=0 if wet is None else int(wet[findings.buildings.assessed].sum()),
        )


class Checked(BaseModel, frozen=True):
    buildings: int
    """Of the sample, those that the user graded."""
    agreement: float
    """The share of them that the model gave the same grade."""
    cannot_tell: int

    @classmethod
    def of(cls, buildings: Buildings) -> Self | None:
        drawn = counted(buildings)[0]
        if not len(rows := drawn[buildings.by_user[drawn]]):
            return None
        agreement = round(float(np.mean(buildings.grades[rows] == buildings.model_grades[rows])), 4)
        return cls(buildings=len(rows), agreement=agreement, cannot_tell=len(drawn) - len(rows))


class Provenance(Options, extra="ignore"):
    dq_version: str
    before: Input | None
    after: Input
    corrected_buildings: tuple[int, ...]
    models: dict[str, str]
    """Each model's revision: a hash of its weights and settings."""
    precision: str
    costs: Assumptions


class Report(BaseModel, frozen=True):
    """An assessment's figures, as `report.json` holds them. It is a pydantic model.

    A figure that cannot be known is None. docs/outputs.md says when, and has the fields inside each
    of these.
    """

    schema_version: Literal[1] = 1
    """The version of this layout."""
    imagery: Imagery
    """The pixel size, the shift between the dates, and the share of the ground that was
    assessed."""
    disaster_probability: float | None
    """The screener's chance, from 0 to 1, that the scene shows a disaster."""
    built_area_m2: BuiltArea | None
    """The intact built area, `before` and `after`."""
    built_area_loss: float | None
    """The share of that area that was lost: the paper's figure. Prefer `damage_share`."""
    buildings: Counts
    """The `Counts` of each grade."""
    damage_share: Estimate | None
    """An `Estimate` of the share of assessed building area that is major or destroyed."""
    networks_disagree: bool = False
    """Whether the segmenter lost far more than the grader. `damage_share` then reaches up to
    that."""
    flood: Flood | None = None
    """The ground that is newly under water, and the buildings in it."""
    badly_hit: Estimate | None = None
    """An `Estimate` of how many buildings are major or destroyed."""
    people_affected: Estimate | None = None
    """An `Estimate` of how many people lived in those: residents, not casualties."""
    building_damage_usd: Estimate | None
    """An `Estimate` of the repair cost of the buildings in view."""
    event_loss_usd: Estimate | None
    """An `Estimate` of the repair cost and all other economic loss."""
    dollar_year: int
    """The year whose US dollars these are."""
    loss_scope: Scope
    """What the event loss and the severity stand for: "in_view" or "whole_event"."""
    scope_note: str
    """`loss_scope` in a sentence."""
    severity: Severity | None
    """"gentle", "medium" or "severe"."""
    check: Checked | None = None
    """What `Assessment.checked` found. With it, the counts and the totals are estimates from the
    sample."""
    weakness: Weakness | None = None
    """Until a check, how the grader did on a past event."""
    adaptation: Gain | None = None
    """What `Assessment.adapted` gained, and whether that was `kept`."""
    provenance: Provenance
    """The inputs, options, model revisions and cost assumptions."""
    warnings: tuple[str, ...]
    """Sentences to read before trusting the figures."""

    @classmethod
    def read(cls, path: Source) -> Self:
        """Reads the figures of a saved result. To change one, use `Assessment.load`.

        Args:
            path: The result's `report.json`.

        Raises:
            InputError: The file is missing, is no report, or is of a later schema.

        Example:
            >>> dq.Report.read("out/town/report.json") == assessment.report
            True
        """
        try:
            return cls.model_validate_json(Path(path).read_bytes())
        except (OSError, ValidationError) as error:
            raise InputError(
                f"{path} is missing, or is not a report of schema version {SCHEMA_VERSION}. "
                "If a later dq wrote it, upgrade."
            ) from error
