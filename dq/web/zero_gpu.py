"""ZeroGPU, which lends a GPU to a forked process for one call at a time."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import cv2

from dq.pipeline.options import Progress
from dq.pipeline.reading import gpu_call
from dq.web.limits import require_few_windows
from dq.web.refusals import refusing
from dq.web.service import Executor, Job

_START_S = 8  # For a new process to start CUDA and to receive the weights.
_WINDOW_S = 0.75  # About what a window takes on two cores and no GPU; see docs/speed.md.


def lent_gpu(decorate: Callable[..., Any]) -> Executor:
    """`decorate` is `spaces.GPU`. A job books the GPU only for the steps that run a network, by
    when its input has been opened, checked and aligned."""
    cv2.setNumThreads(0)  # The threads that aligning would start do not survive a fork.
    on_gpu = decorate(_finish, duration=_seconds)

    def run[Result](job: Job[Result], progress: Progress | None) -> Result:
        token = gpu_call.set(on_gpu)
        try:
            return job(progress)
        finally:
            gpu_call.reset(token)

    return run


def _seconds(_step: object, windows: int) -> int:
    """`spaces` asks this just before it books, so a scene past the limit books nothing."""
    require_few_windows(windows)
    return math.ceil(_START_S + _WINDOW_S * windows)


@refusing()  # `spaces` passes on the message of Gradio's errors only.
def _finish(step: Callable[[], object], _windows: int) -> object:
    result = step()
    return list(result) if isinstance(result, Iterator) else result
