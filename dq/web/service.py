"""The assessor behind the app's checks and limits. The page and the API both go through here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from dq.assessment import Assessment
from dq.assessor import OPTIONS, Assessor
from dq.loss import Circumstances, Losses
from dq.options import OptionRecord, declare
from dq.pipeline.options import Options, Progress
from dq.report.scan import Scan
from dq.web import limits
from dq.web.uploads import Upload, image_path, outlines_path

type Job[Result] = Callable[[Progress | None], Result]
"""An assessment or a scan."""


class _Count(OptionRecord):
    destroyed: int | None = declare("Buildings destroyed", "Buildings destroyed.", advice="a count")
    damaged: int | None = declare("Buildings damaged", "Damaged, but standing.", advice="a count")


# The options that a visitor may give to each method of `Service`.
ASSESS = {name: declared for name, declared in OPTIONS.items() if declared.public}
UPLOADS = [name for name, declared in ASSESS.items() if declared.kind is Path]
PRICES = Circumstances.among(ASSESS)
RUN = {name: each for name, each in Options.among(ASSESS).items() if name != "districts"}
"""Changing one takes a new run. The others are changed on the result."""
SCAN = "gsd_m", "bands"
LOSS = "destroyed", "deaths", "country", "hazard", "coverage", "damaged"
DECLARED = ASSESS | _Count.declared()


class Executor(Protocol):
    def __call__[Result](self, job: Job[Result], progress: Progress | None) -> Result: ...


def run_here[Result](job: Job[Result], progress: Progress | None) -> Result:
    return job(progress)


@dataclass(frozen=True)
class Service:
    assessor: Assessor
    run: Executor = run_here

    def assess(self, progress: Progress | None = None, **given: Any) -> Assessment:
        """`given` has the uploads `before` and `after`, and any of `ASSESS`."""
        keywords: dict[str, Any] = given | checked_files(given)
        work = partial(self.assessor.assess, **keywords)
        return self.run(partial(_within_limits, work), progress)

    def scan(self, image: Upload, progress: Progress | None = None, **keywords: Any) -> Scan:
        path = image_path(image, "after", Options.checked(**keywords).bands)
        work = partial(self.assessor.scan, path, **keywords)
        return self.run(partial(_within_limits, work), progress)

    def loss(self, destroyed: object, damaged: object = None, **circumstances: object) -> Losses:
        counts = _Count.checked(destroyed=destroyed, damaged=damaged)
        given = Circumstances.checked(**circumstances)
        return self.assessor.loss_model.price_counts(counts.destroyed, given, counts.damaged)


def checked_files(given: Mapping[str, Any]) -> dict[str, Path]:
    """The uploads among an assessment's arguments, once each is known to be safe to read."""
    files = {name: outlines_path(given[name]) for name in UPLOADS if given.get(name) is not None}
    bands = Options.checked(bands=given.get("bands")).bands
    for date in ("before", "after"):
        if date == "after" or given[date] is not None:
            files[date] = image_path(given[date], date, bands)
    return files


def _within_limits[Result](work: Callable[..., Result], progress: Progress | None) -> Result:
    """How much ground a picture covers is known only once its scale is, at the first window."""

    def check(done: int, total: int) -> None:
        limits.require_few_windows(total)
        if progress:
            progress(done, total)

    return work(progress=check)
