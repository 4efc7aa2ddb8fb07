"""What lets threads share images, and read two at once."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


class Lock:
    """A lock that pickles, as a new one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def __reduce__(self) -> tuple[type["Lock"], tuple[()]]:
        return Lock, ()


def at_once[Result](
    first: Callable[[], Result], second: Callable[[], Result]
) -> tuple[Result, Result]:
    with ThreadPoolExecutor(1) as beside:
        coming = beside.submit(second)
        return first(), coming.result()
