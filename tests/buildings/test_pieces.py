import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from dq.buildings.footprints import tally_footprints, total_footprints
from dq.buildings.inventory import Buildings
from dq.buildings.pieces import cut_pieces, join
from dq.buildings.separation import separate
from dq.buildings.tallies import Evidence
from dq.grades import GRADES, Grade
from dq.imagery.windows import Box
from dq.models.settings import Calibration


def evidence_of(grades, seen=None):
    chances = np.eye(4, dtype=np.float32)[np.maximum(grades[::2, ::2], 1) - 1]
    layers = {grade.key: chances[..., grade - 1] for grade in GRADES}
    return Evidence(np.ones(grades.shape, bool) if seen is None else seen, layers)


def found(grades, edges=None, side=1000, seen=None):
    extent = Box(0, 0, *grades.shape[::-1])
    edges = np.zeros(grades.shape, bool) if edges is None else edges
    pieces = []
    for core in extent.cut(side):
        window = core.grown(16, extent)
        ids = separate(grades[window.slices] > 0, edges[window.slices])
        evidence = evidence_of(grades[core.slices], None if seen is None else seen[core.slices])
        pieces.append(cut_pieces(ids, window, core)(evidence))
    whole = join(pieces)
    return Buildings.graded(whole.outlines, whole.tallies, Calibration())


def test_touching_houses_part_at_their_edge_and_lose_no_pixel():
    grades, edges = np.zeros((40, 60), np.uint8), np.zeros((40, 60), bool)
    grades[10:30, 10:30], grades[10:30, 30:50], edges[:, 29:31] = 1, 4, True
    buildings = found(grades, edges)
    assert buildings.grades.tolist() == [1, 4]
    assert buildings.areas_px.tolist() == [400, 400]


def test_a_courtyard_stays_a_hole():
    grades = np.zeros((40, 40), np.uint8)
    grades[4:36, 4:36], grades[14:26, 14:26] = 3, 0
    (outline,) = found(grades, side=20).outlines
    assert (outline.area, len(outline.interiors)) == (32**2 - 12**2, 1)


def test_a_building_over_four_windows_is_one_with_the_majoritys_grade():
    grades = np.zeros((64, 64), np.uint8)
    grades[20:44, 20:50], grades[20:44, 20:32] = 4, 2
    buildings = found(grades, side=32)
    assert buildings.grades.tolist() == [Grade.DESTROYED]
    assert buildings.probabilities[0] == pytest.approx([0, 0.4, 0, 0.6], abs=1e-6)


@pytest.mark.parametrize(("hidden_px", "grade"), [(1, Grade.DESTROYED), (3, Grade.NOT_ASSESSED)])
def test_a_building_needs_nine_tenths_of_itself_seen(hidden_px, grade):
    grades, seen = np.zeros((40, 40), np.uint8), np.ones((40, 40), bool)
    grades[10:30, 10:30], seen[:, : 10 + hidden_px] = 4, False
    assert found(grades, seen=seen).grades.tolist() == [grade]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([16, 24, 40]))
def test_windows_change_neither_count_nor_area(seed, side):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(72, 90)), (0, 0), 2)
    grades = (noise > 0.05).astype(np.uint8)
    whole, windowed = found(grades), found(grades, side=side)
    assert sorted(windowed.areas_px) == sorted(whole.areas_px)
    assert whole.areas_px.sum() == grades.sum()
    assert shapely.is_valid(windowed.outlines).all()


def test_footprints_may_overlap_be_tiny_or_hang_off_the_image():
    grades = np.ones((40, 40), np.uint8)
    grades[:, 20:] = 4
    outlines = shapely.box(
        *np.transpose([[22, 2, 30, 10], [22, 2, 30, 10], [3.1, 3.1, 3.3, 3.3], [30, 30, 50, 38]])
    )
    tallies = tally_footprints(outlines, Box(0, 0, 40, 40), evidence_of(grades))
    total = total_footprints(outlines, shapely.box(0, 0, 40, 40), [(np.arange(4), tallies)])
    assert Buildings.graded(outlines, total, Calibration()).grades.tolist() == [4, 4, 1, 255]
