"""A scan's ranking and heat map."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from dq.imagery.sources import Source
from dq.pipeline.scanning import Sweep
from dq.report import SCAN_FILES
from dq.report.layers import Layer, known
from dq.report.pictures import heat_map
from dq.staging import staged

FLAGGED_ABOVE = 0.5


class ScanReport(BaseModel, frozen=True):
    """The figures of a `Scan`."""

    image: str
    """The image's name."""
    gsd_m: float | None
    """Its metres per pixel; None if unknown."""
    cells: int
    """How many cells of about 256 m it was cut into."""
    flagged: int
    """Cells that more likely than not show a disaster."""
    not_assessed: int
    """Cells with too little imagery to judge."""
    highest_probability: float | None
    """That of the likeliest cell, from 0 to 1; None if no cell was assessed."""
    warnings: tuple[str, ...]
    """Sentences to read before trusting the ranking."""


@dataclass(frozen=True, eq=False)
class Scan:
    """An image's cells, each with the chance that it shows a disaster. `scan` makes one."""

    sweep: Sweep
    """The screener's raw result. Its layout may change."""
    source: Source
    """The image's path, which saving never overwrites."""

    @property
    def report(self) -> ScanReport:
        """The figures, as a `ScanReport`."""
        sweep, chances = self.sweep, self.sweep.cells.probabilities
        seen = chances[np.isfinite(chances)]
        return ScanReport(
            image=sweep.image.name,
            gsd_m=round(sweep.scale.gsd_m, 4) if sweep.scale.known else None,
            cells=len(chances),
            flagged=int((seen > FLAGGED_ABOVE).sum()),
            not_assessed=len(chances) - len(seen),
            highest_probability=round(float(seen.max()), 4) if len(seen) else None,
            warnings=sweep.warnings,
        )

    @cached_property
    def layer(self) -> Layer:
        """The cells, likeliest first: their shapely `outlines`, and in `columns` their `rank` and
        `disaster_probability`. Those with too little imagery come last, with None for both."""
        cells = self.sweep.cells
        order = np.argsort(-cells.probabilities, kind="stable")
        chances = known(cells.probabilities[order], 4)
        ranks = [None if chance is None else rank for rank, chance in enumerate(chances, 1)]
        columns: dict[str, Sequence[object]] = {"rank": ranks, "disaster_probability": chances}
        return Layer.placed("scan", cells.outlines[order], columns, self.sweep.grid)

    @property
    def heat_map(self) -> NDArray[np.uint8]:
        """An RGB array of the image, tinted from blue (0) through red to yellow (1)."""
        return heat_map(self.sweep.picture, self.sweep.cells, self.sweep.grid)

    def save(self, folder: Source) -> Path:
        """Writes the cells as `scan.geojson`, and the heat map as `scan.png`.

        Args:
            folder: It is made if need be.

        Returns:
            The folder, as a `Path`.

        Raises:
            InputError: That would overwrite a file that dq did not write, or that was since
                changed.
        """
        with staged(Path(folder), SCAN_FILES, [self.source]) as scratch:
            picture = cv2.cvtColor(self.heat_map, cv2.COLOR_RGB2BGR)
            (scratch / "scan.png").write_bytes(cv2.imencode(".png", picture)[1].tobytes())
            self.layer.write_geojson(scratch / "scan.geojson")
        return Path(folder)
