"""Far from buildings the grader takes only a rough look at *after*. The imagery is synthetic."""

from dataclasses import dataclass, field

import cv2
import numpy as np
import pytest
from scipy.special import softmax

from dq.datasets.augment import veil
from dq.grades import GRADES
from dq.models.runtime import Runner
from dq.pipeline.comparing import STRIDE, _boxes, compare, describe


@dataclass
class Counting:
    """The real grader, with a count of the pixels of *after* that it is shown."""

    grader: Runner
    shown_px: list = field(default_factory=list)

    def __call__(self, before):
        return self.grader(before)

    def load(self):
        def second(after, *features):
            self.shown_px.append(after[..., 0].size)
            return self.grader.load()[1](after, *features)

        return [self, second]


@pytest.fixture(scope="module")
def hamlet(town):
    """A corner of the town, in a meadow whose sides are no multiples of the stride."""
    rng = np.random.default_rng(0)
    grass = cv2.resize(rng.normal(0, 9, (125, 129)), (1030, 1000)) + rng.normal(0, 5, (1000, 1030))
    dates = [(grass[..., None] + (70, 95, 55)).clip(0, 255).astype(np.uint8) for _ in range(2)]
    for date, drawn in zip(dates, (town.before, town.after), strict=True):
        date[:256, :256] = drawn[128:384, 128:384]
    wanted = np.zeros((63, 65), bool)
    wanted[:16, :16] = True
    return *dates, wanted


def test_open_country_costs_little_and_changes_no_grade(assessor, hamlet):
    before, after, wanted = hamlet
    grader = Counting(assessor.networks.grader)
    first = describe(grader, before)
    spared = compare(grader, first, before, after, wanted)
    assert sum(grader.shown_px) < 0.25 * after[..., 0].size
    whole = compare(grader, first, before, after)
    assert {k: x.shape for k, x in spared.items()} == {k: x.shape for k, x in whole.items()}
    built = whole["built"][0] > 0
    assert built.any()
    assert (spared["grades"].argmax(0) == whole["grades"].argmax(0))[built].mean() > 0.98


def test_cloud_over_open_country_is_seen_in_full(assessor, hamlet):
    before, after, wanted = hamlet
    after, grader = after.copy(), assessor.networks.grader
    after[600:, 630:] = veil(after[600:, 630:], np.random.default_rng(1))[0]
    first = describe(grader, before)
    spared, whole = (compare(grader, first, before, after, w)["hidden"][1] for w in (wanted, None))
    assert (whole > 0).sum() > 50
    assert np.mean((spared > 0) != (whole > 0)) < 0.005


def test_a_footprint_is_graded_in_full_where_no_building_was_found(assessor, hamlet, tmp_path):
    before, after, _ = hamlet
    ring = [[800, 800], [830, 800], [830, 830], [800, 830], [800, 800]]
    path = tmp_path / "outline.geojson"
    path.write_text(f'{{"type": "Polygon", "coordinates": [{ring}]}}')
    result = assessor.assess(before, after, gsd_m=0.5, footprints=path, same_place=True)
    grader = assessor.networks.grader
    logits = compare(grader, describe(grader, before), before, after)["grades"][:, 100:104, 100:104]
    tallies = result.findings.buildings.tallies
    chances = [tallies[grade.key][0] / tallies["seen"][0] for grade in GRADES]
    assert chances == pytest.approx(softmax(logits, axis=0).mean(axis=(1, 2)), abs=0.03)


@pytest.mark.parametrize("seed", range(10))
def test_boxes_hold_each_wanted_cell_with_its_context_once(seed):
    rng = np.random.default_rng(seed)
    wanted = rng.random((64, 72)) < 0.003
    times = np.zeros(np.multiply(wanted.shape, STRIDE), int)
    for box in _boxes(wanted):
        times[box.slices] += 1
    near = cv2.dilate(wanted.view(np.uint8), np.ones((9, 9), np.uint8)) > 0
    assert times.max() == 1
    assert times[::STRIDE, ::STRIDE][near].all()
