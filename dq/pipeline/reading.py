"""Runs the networks' work: overlapped with reading, and on a GPU that may have to be booked."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

gpu_call: ContextVar[Callable[[Any, int], Any] | None] = ContextVar("gpu_call", default=None)
"""What runs `on_gpu`'s steps where the GPU is in another process, as on ZeroGPU."""


def on_gpu[Result](step: Callable[[], Result], windows: int) -> Result:
    """Every step that runs a network passes here. It and its result, or the items that it
    yields, must pickle."""
    call = gpu_call.get()
    return call(step, windows) if call else step()


def ahead[Part, Result](
    work: Callable[[Part], Result], parts: Sequence[Part], threads: int = 1
) -> Generator[Result, None, None]:
    """`map`, with the next parts being worked on meanwhile. Close it before what `work` reads."""
    with ThreadPoolExecutor(threads) as pool:
        coming = deque(pool.submit(work, part) for part in parts[:threads])
        for part in parts[threads:]:
            ready = coming.popleft().result()
            coming.append(pool.submit(work, part))
            yield ready
        yield from (future.result() for future in coming)
