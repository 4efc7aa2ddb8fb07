"""Runs a batch: on past a bad row, and not again over a finished one."""

from dataclasses import dataclass
from pathlib import Path

from dq.assessment import Assessment, files_in, require_corrections_kept
from dq.assessor import Assessor
from dq.batch.jobs import Job, as_column, read_jobs
from dq.batch.resume import clear_damage, hash_job, shrunk_files, write_stamp
from dq.batch.summary import RowResult, write_summary
from dq.errors import InputError, ModelError
from dq.imagery.sources import Source, redacted
from dq.models.runtime import Networks
from dq.models.store import Location
from dq.pipeline.cluster import spread
from dq.pipeline.options import Progress
from dq.report import FILES, STATE_FILE
from dq.report.schema import Report
from dq.staging import require_free


@dataclass(frozen=True)
class Batch:
    """What `assess_batch` did."""

    outcomes: tuple[RowResult, ...]
    """A `RowResult` for each row, in the table's order."""
    warnings: tuple[str, ...]
    """About the table itself, such as a column that was ignored."""

    @property
    def failed(self) -> tuple[RowResult, ...]:
        """The outcomes that have an error."""
        return tuple(outcome for outcome in self.outcomes if outcome.error)


def assess_batch(
    pairs: Source,
    out: Source,
    *,
    models: Location | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Batch:
    """Assesses each pair in a table, and saves the results.

    A bad row stops no other, so look at `Batch.failed`. A second run skips the rows that are
    finished and have not changed.

    Args:
        pairs: A CSV or `.xlsx` file with the columns `name`, `before` and `after`. Any of the
            `Options` but `scheduler`, any of the `Circumstances`, and `geopackage` may be a column
            too. Paths count from the table's folder.
        out: The folder that gets a subfolder for each `name`, and all their figures as
            `summary.csv`.
        models: Other models than dq's own, as for `Assessor.from_pretrained`.
        scheduler: A Dask scheduler's address. Its workers take a row each.
        progress: Called after each row with the rows done and their total.

    Returns:
        A `Batch`.

    Raises:
        InputError: The table cannot be read, or `summary.csv` cannot be written.
        ModelError: A model is missing or damaged.

    Example:
        >>> rows = [
        ...     "name,before,after,gsd_m,country",
        ...     f"north,{before},{after},0.5,USA",
        ...     f"south,{before},lost.png,0.5,USA",
        ... ]
        >>> with open("pairs.csv", "w") as table:
        ...     for row in rows:
        ...         print(row, file=table)
        >>> batch = dq.assess_batch("pairs.csv", "out/batch")
        >>> [(row.name, row.status) for row in batch.outcomes]
        [('north', 'ok'), ('south', 'failed')]
    """
    jobs, folder = read_jobs(pairs), Path(out)
    assess_row = _RowAssessor(Assessor.from_pretrained(models), folder.absolute())
    outcomes = [RowResult(job.name, error=job.fault) for job in jobs.rows]
    write_summary(outcomes, folder, pairs)
    places = [place for place, job in enumerate(jobs.rows) if not job.fault]
    work = [jobs.rows[place] for place in places]
    results = spread(assess_row, work, scheduler, _lost) if scheduler else map(assess_row, work)
    try:
        for done, (place, outcome) in enumerate(zip(places, results, strict=True), 1):
            outcomes[place] = outcome
            if progress:
                progress(done, len(work))
    finally:
        write_summary(outcomes, folder, pairs)
    return Batch(tuple(outcomes), jobs.warnings)


@dataclass(frozen=True)
class _RowAssessor:
    assessor: Assessor
    out: Path

    @property
    def networks(self) -> Networks:
        return self.assessor.networks

    def __call__(self, job: Job) -> RowResult:
        try:
            return self._assess(job, self.out / job.name)
        except ModelError:  # It would fail every row.
            raise
        except InputError as error:
            return RowResult(job.name, error=error.worded(as_column))
        except Exception as error:  # Not even a fault of dq's own may cost the other rows.
            return RowResult(job.name, error=redacted(f"{type(error).__name__}: {error}"))

    def _assess(self, job: Job, folder: Path) -> RowResult:
        job_hash = hash_job(job, self.assessor)
        shrunk = shrunk_files(folder, job_hash)
        if shrunk is None:
            require_free(folder, files_in(folder, job.keywords.get("districts")), job.sources)
            require_corrections_kept(folder)
        if shrunk != []:
            # While its state is whole, a result is saved again from that, corrections and all.
            kept = shrunk and STATE_FILE not in shrunk
            assessment = Assessment.load(folder) if kept else self.assessor.assess(**job.keywords)
            if shrunk is None or clear_damage(folder, shrunk, assessment):
                write_stamp(assessment.save(folder, job.geopackage), job_hash, assessment.report)
                return RowResult(job.name, assessment.report)
        return RowResult(job.name, Report.read(folder / FILES[-1]), reused=True)


def _lost(job: Job) -> RowResult:
    return RowResult(job.name, error="Every worker that took this row died. Give them more memory.")
