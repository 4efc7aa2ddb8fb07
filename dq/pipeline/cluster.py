"""Runs windows, or the rows of a batch, on a Dask cluster."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import cache
from typing import Any, Protocol

from dq.errors import DqError, InputError, ModelError, option
from dq.models.runtime import Networks
from dq.models.store import fingerprint

_CONNECT_S = 10


class Work[Job, Result](Protocol):
    """What is done to each job. It must pickle, and bear being done twice."""

    @property
    def networks(self) -> Networks: ...

    def __call__(self, job: Job, /) -> Result: ...


def spread[Job, Result](
    work: Work[Job, Result],
    jobs: Sequence[Job],
    scheduler: str,
    lost: Callable[[Job], Result] | None = None,
) -> Iterator[Result]:
    """`map(work, jobs)` on a scheduler's workers. A dead worker's jobs go to the others.

    `lost` stands in for a job that kills one worker after another.
    """
    try:
        import distributed
    except ImportError:
        raise DqError(
            f"{option('scheduler')} needs Dask: pip install 'disaster-quantifier[dask]'."
        ) from None
    dask: Any = distributed
    try:
        client = dask.Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Start one with `dask scheduler`, and give "
            "the address that it prints."
        ) from error
    with client:
        # As a task, `work` travels once to each worker; scattered, it would die with its holder.
        shared = client.submit(pickle.loads, pickle.dumps(work), pure=False)
        futures = deque(client.submit(_do, shared, job, pure=False) for job in jobs)
        for job in jobs:
            try:
                yield futures.popleft().result()
            except dask.KilledWorker as error:
                if lost is None:
                    raise DqError(
                        f"The workers of {scheduler} keep dying. Give each 2 GiB of memory."
                    ) from error
                yield lost(job)
            except CancelledError as error:
                raise DqError(f"The scheduler at {scheduler} has gone. Restart it.") from error


def _do[Job, Result](work: Work[Job, Result], job: Job) -> Result:
    _require_same(work.networks)
    return work(job)


@cache
def _require_same(networks: Networks) -> None:
    """The report names the client's revisions, so a worker may run no others."""
    for runner in networks.all:
        if fingerprint(runner.folder) != runner.revision:
            raise ModelError(
                f"A worker lacks {runner.folder}, or has other weights there. Install dq at the "
                f"same path everywhere, or name a shared folder with {option('models')}."
            )
