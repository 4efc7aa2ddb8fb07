import cv2
import numpy as np
import pytest

from dq.models.runtime import Runner
from dq.models.store import locate
from dq.pipeline.comparing import compare, describe

NAMES = ("screener", "segmenter", "grader")


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


@pytest.fixture
def images(name, town):
    if name == "grader":
        return town.before[None, :256, :320], town.after[None, :256, :320]
    side = Runner.open(name, locate(name)).settings.window_px
    dates = town.before, town.after
    return (np.stack([cv2.resize(d, (side, side), interpolation=cv2.INTER_AREA) for d in dates]),)


@pytest.fixture
def outputs(name, images):
    """What the network in a folder gives for the images, through all of its stages."""

    def run(folder, precision):
        runner = Runner.open(name, folder, precision)
        if name != "grader":
            return runner(*images)
        (before,), (after,) = images
        return compare(runner, describe(runner, before), before, after)

    return run
