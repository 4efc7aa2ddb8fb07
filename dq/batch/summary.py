"""`summary.csv`: one line for each row of a batch, in the table's order."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dq.batch.jobs import SUMMARY
from dq.grades import Grade
from dq.imagery.sources import Source
from dq.report.layers import write_sheet
from dq.report.schema import Report
from dq.staging import staged

_ESTIMATES = (
    "damage_share",
    "building_damage_usd",
    "event_loss_usd",
    "badly_hit",
    "people_affected",
)
_FIGURES = ("dollar_year", "loss_scope", "severity", "disaster_probability", "built_area_loss")
_BOUNDS = {"": "value", "_low": "low", "_high": "high"}
_HEADER = (
    "name",
    "status",
    *(grade.key for grade in Grade),
    "assessed_share",
    *(name + bound for name in _ESTIMATES for bound in _BOUNDS),
    *_FIGURES,
    "warnings",
    "error",
)


@dataclass(frozen=True)
class RowResult:
    """What became of one row. With neither a report nor an error, it has not run."""

    name: str
    """The row's name, which is also that of its folder."""
    report: Report | None = None
    """Its `Report`, or None."""
    error: str | None = None
    """Why it failed, or None."""
    reused: bool = False
    """Whether an earlier run had already made the report."""

    @property
    def status(self) -> Literal["ok", "failed", "pending"]:
        """ "ok", "failed" or "pending"."""
        return "ok" if self.report else "failed" if self.error else "pending"


def write_summary(outcomes: Sequence[RowResult], folder: Path, pairs: Source) -> None:
    lines = ([cells.get(name) for name in _HEADER] for cells in map(_cells, outcomes))
    with staged(folder, [SUMMARY], [pairs]) as scratch:
        write_sheet(scratch / SUMMARY, _HEADER, lines)


def _cells(outcome: RowResult) -> dict[str, object]:
    cells: dict[str, object] = {"name": outcome.name, "status": outcome.status}
    if not (report := outcome.report):
        return cells | {"error": outcome.error}
    figures = report.model_dump(mode="json")
    for name in filter(figures.get, _ESTIMATES):
        cells |= {name + bound: figures[name][key] for bound, key in _BOUNDS.items()}
    cells |= figures["buildings"] | {name: figures[name] for name in _FIGURES}
    cells["assessed_share"] = report.imagery.assessed_share
    return cells | {"warnings": " ".join(report.warnings)}
