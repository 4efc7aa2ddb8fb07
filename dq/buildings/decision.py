"""From what the grader saw in and around each building to the chance of each grade."""

import numpy as np
from numpy.typing import NDArray

from dq.buildings.tallies import Tallies
from dq.grades import GRADES
from dq.models.settings import Calibration

LEAST_SEEN = 0.9
"""A building of which less is seen is not assessed, as in HOT's fAIr."""
# xBD calls a flooded house minor when water partly surrounds it, and major when it wholly does.
# These are the shares of the open ground within about 30 m. They are low because trees hide much
# of the water, and were chosen on Harvey's chips and xBD's training pairs.
_IN_WATER, _SURROUNDED = 0.04, 0.35


def grade_chances(tallies: Tallies, calibration: Calibration) -> NDArray[np.float64]:
    """(n, 4), in the order of `GRADES`; NaN where too little of a building was seen.

    Its pixels vote. Training shows rare grades often and makes the network too sure, which the
    calibration undoes. Debris and water around the building then speak for a worse grade.
    """
    seen = tallies["seen"]

    def mean(name: str) -> NDArray[np.float64]:
        return np.asarray(tallies.get(name, 0) / np.maximum(seen, 1))

    votes = np.column_stack([mean(grade.key) for grade in GRADES])
    logits = np.log(votes + 1e-9) / calibration.temperature + calibration.grade_bias
    logits += np.outer(mean("debris"), calibration.debris_bias)
    chances = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    if (water := water_share(tallies)) is not None:
        for worse, share in enumerate((_IN_WATER, _SURROUNDED), 1):
            raised = chances[:, worse - 1] * water**4 / (water**4 + share**4)
            chances[:, worse - 1] -= raised
            chances[:, worse] += raised
    chances[(seen == 0) | (seen < LEAST_SEEN * tallies["pixels"])] = np.nan
    return np.asarray(chances)


def water_share(tallies: Tallies) -> NDArray[np.float64] | None:
    """Of the open ground around each building, the share that is newly under water."""
    if "water" not in tallies:
        return None
    ground = tallies["ground"] + 0.05 * tallies["seen"] + 1e-9
    return np.asarray(np.minimum(1, tallies["water"] / ground))


def in_water(tallies: Tallies) -> NDArray[np.bool_] | None:
    return None if (share := water_share(tallies)) is None else share > _IN_WATER
