"""Faults that users of other tools report, on the synthetic town. They show no accuracy."""

import csv
import json

import cv2
import numpy as np
import pytest
import rasterio
import shapely
import shapely.affinity
from affine import Affine
from rasterio.features import geometry_mask

import dq
from benchmarks.forms import CLEAN, FORMS, Form, geotiff, picture, resampled, to_clean
from dq.buildings.footprints import tally_footprints
from dq.buildings.inventory import Buildings
from dq.buildings.pieces import cut_pieces
from dq.buildings.separation import separate
from dq.buildings.tallies import Evidence
from dq.grades import COLOURS, HEAVY, Grade
from dq.imagery.windows import Box
from dq.models.settings import Calibration

PLAIN = Form(picture, options={"gsd_m": 0.5, "country": "USA"})
WHOLE = Box(0, 0, 128, 128)


@pytest.fixture
def assess(assessor, town, tmp_path):
    def run(form=CLEAN, before=town.before, after=town.after, **options):
        return assessor.assess(*form.save(tmp_path, before, after), **form.options | options)

    return run


@pytest.fixture(scope="module")
def clean(assessor, town, tmp_path_factory):
    return assessor.assess(*CLEAN.save(tmp_path_factory.mktemp("clean"), town.before, town.after))


def places(assessment):
    findings = assessment.findings
    return shapely.transform(findings.buildings.outlines, lambda px: to_clean(px, findings.grid))


def features(folder):
    return json.loads((folder / "buildings.geojson").read_text())["features"]


def graded(built, destroyed, edges=None):
    """The buildings of drawn maps, in which all but `destroyed` looks undamaged."""
    fallen = destroyed[::2, ::2].astype(np.float32)
    evidence = Evidence(np.ones_like(built), {"no_damage": 1 - fallen, "destroyed": fallen})
    ids = separate(built, np.zeros_like(built) if edges is None else edges)
    pieces = cut_pieces(ids, WHOLE, WHOLE)(evidence)
    return Buildings.graded(pieces.outlines, pieces.tallies, Calibration()), evidence


def mask(*shapes):
    return geometry_mask(shapes, (128, 128), Affine.translation(1e-6, 0), invert=True)


@pytest.mark.parametrize(
    "outline",
    [
        shapely.box(20, 20, 100, 100).difference(shapely.box(32, 32, 100, 100)),
        shapely.affinity.rotate(shapely.box(20, 56, 108, 72), 45),
    ],
)
def test_only_pixels_inside_an_outline_grade_it(outline):
    found, evidence = graded(mask(outline), mask(outline))
    given = np.array([outline])
    own = Buildings.graded(given, tally_footprints(given, WHOLE, evidence), Calibration())
    for buildings in (found, own):
        assert buildings.grades.tolist() == [Grade.DESTROYED]
        assert buildings.confidence[0] > 0.9


def test_corners_that_touch_and_courtyards_give_valid_polygons_of_the_same_area():
    court = shapely.box(60, 60, 120, 120).difference(shapely.box(80, 80, 100, 100))
    built = mask(shapely.box(0, 0, 20, 20), shapely.box(20, 20, 40, 40), court)
    outlines = graded(built, built)[0].outlines
    assert shapely.is_valid(outlines).all()
    assert shapely.area(outlines).sum() == built.sum()
    assert shapely.equals(outlines, court).any()


def test_two_houses_a_pixel_apart_are_two_records():
    left, right = shapely.box(10, 10, 40, 40), shapely.box(41, 10, 71, 40)
    assert sorted(graded(mask(left, right), mask(right))[0].grades) == [
        Grade.NO_DAMAGE,
        Grade.DESTROYED,
    ]


@pytest.mark.parametrize("name", ["EPSG:4326", "EPSG:3857", "EPSG:5070", "0.15 m", "11 bits"])
def test_projection_scale_and_depth_change_neither_places_nor_metres_nor_cost(name, assess, clean):
    other = assess(FORMS[name])
    ours, theirs = (shapely.union_all(places(each)) for each in (clean, other))
    assert ours.intersection(theirs).area / ours.union(theirs).area > 0.75
    assert other.findings.areas_m2.sum() == pytest.approx(theirs.area * 0.25, rel=0.005)
    assert theirs.area == pytest.approx(ours.area, rel=0.12)
    assert other.report.damage_share.value == pytest.approx(
        clean.report.damage_share.value, abs=0.07
    )
    cost_usd = clean.report.building_damage_usd.value
    assert other.report.building_damage_usd.value == pytest.approx(cost_usd, rel=0.25)


def test_ten_metre_pixels_are_too_coarse_on_either_date(assess):
    def coarse(stem, pixels):
        return resampled(stem, pixels, 10)

    for form in (Form(coarse), Form(geotiff, coarse)):
        with pytest.raises(dq.InputError, match=r"too coarse.*dq scan"):
            assess(form)


@pytest.mark.parametrize("form", [CLEAN, PLAIN])
def test_an_after_image_of_nodata_is_not_assessed(form, assess, town):
    report = assess(form, after=np.zeros_like(town.after)).report
    assert report.imagery.assessed_share == 0
    assert report.buildings.not_assessed == sum(report.buildings.model_dump().values()) > 0
    assert (report.damage_share, report.building_damage_usd, report.severity) == (None,) * 3
    assert "Nothing was assessed" in report.warnings[0]


@pytest.mark.parametrize(("fill", "rim_px"), [(0, 0), (245, 32)], ids=["nodata", "cloud"])
def test_a_hidden_half_is_neither_graded_nor_priced(fill, rim_px, assess, town):
    after = town.before.copy()
    after[:, 256:] = fill
    assessment = assess(PLAIN, after=after)
    buildings = assessment.findings.buildings
    hidden = shapely.bounds(buildings.outlines)[:, 0] >= 256 + rim_px
    assert hidden.any()
    assert not buildings.assessed[hidden].any()
    assert np.isnan(assessment.repair_usd[hidden]).all()
    assert assessment.report.imagery.assessed_share == pytest.approx(0.5, abs=0.01 + rim_px / 512)
    assert assessment.report.damage_share.value <= 0.03


def test_a_shifted_copy_is_aligned_and_undamaged(assess, town):
    report = assess(PLAIN, town.before[:, 8:], town.before[:, :-8]).report
    assert report.imagery.shift_px == (8, 0)
    assert report.damage_share.value <= 0.03


def test_all_files_count_every_building_and_a_second_run_repeats_them(assess, tmp_path):
    first, second = (assess().save(tmp_path / run) for run in ("first", "second"))
    for name in ("report.json", "buildings.csv", "buildings.geojson", "damage.tif"):
        assert (first / name).read_bytes() == (second / name).read_bytes()
    rows = list(csv.DictReader((first / "buildings.csv").read_text("utf-8-sig").splitlines()))
    grades = [row["grade"] for row in rows]
    assert grades == [feature["properties"]["grade"] for feature in features(first)]
    counts = dq.Report.read(first / "report.json").buildings.model_dump()
    assert {grade: grades.count(grade) for grade in counts} == counts
    assert len(rows) > 30


def test_a_field_has_no_buildings_and_valid_empty_files(assess, tmp_path):
    furrows = cv2.blur(np.random.default_rng(0).normal(0, 20, (256, 256)), (9, 2))
    field = (np.array([86, 112, 60]) + furrows[..., None]).astype(np.uint8)
    assessment = assess(before=field, after=field)
    folder = assessment.save(tmp_path / "out", geopackage=True)
    assert "No buildings found." in assessment.report.warnings
    assert assessment.report.damage_share is None
    assert features(folder) == []
    assert len((folder / "buildings.csv").read_text().splitlines()) == 1


@pytest.mark.parametrize("shape", [(300, 1100), (1100, 300), (160, 1025), (160, 160)])
def test_any_shape_is_covered_whole_and_its_padding_holds_no_building(
    shape, assess, town, tmp_path
):
    pixels = np.tile(town.before, (3, 3, 1))[: shape[0], : shape[1]]
    assessment = assess(before=pixels, after=pixels)
    with rasterio.open(assessment.save(tmp_path / "out") / "damage.tif") as raster:
        assert raster.shape == shape
    assert assessment.report.imagery.assessed_share > 0.98
    outlines = assessment.findings.buildings.outlines
    assert shapely.covered_by(outlines, shapely.box(0, 0, *shape[::-1])).all()
    assert shapely.total_bounds(outlines)[2:] == pytest.approx(shape[::-1], abs=120)


def test_a_building_across_a_windows_edge_is_one_and_is_priced_once(assess, clean):
    cut = assess(window_px=267)
    seams = shapely.MultiLineString([[(267, 0), (267, 512)], [(0, 267), (512, 267)]])
    across = places(clean)[shapely.crosses(places(clean), seams)]
    assert len(across)
    overlaps = shapely.area(shapely.intersection(across[:, None], places(cut)))
    assert np.median(overlaps.max(axis=1) / shapely.area(across)) > 0.9
    assert len(places(cut)) == pytest.approx(len(places(clean)), abs=2)
    cost_usd = clean.report.building_damage_usd.value
    assert cut.report.building_damage_usd.value == pytest.approx(cost_usd, rel=0.1)


def test_jpegs_give_outlines_in_pixels_and_say_so(assess, tmp_path):
    assessment = assess(FORMS["JPEG"])
    text = (assessment.save(tmp_path / "out") / "buildings.geojson").read_text()
    assert assessment.report.imagery.coordinates == "pixels"
    assert json.loads(text)["description"].startswith("Pixels")
    assert shapely.from_geojson(text).bounds == pytest.approx((0, 0, 512, 512), abs=60)


def test_an_ordinary_viewer_shows_the_grades_in_colour(clean, tmp_path):
    shown = cv2.imread(str(clean.save(tmp_path) / "damage.tif"), cv2.IMREAD_COLOR_RGB)
    codes = clean.findings.grade_map()
    for grade in (Grade.NO_DAMAGE, Grade.DESTROYED):
        assert f"#{bytes(shown[codes == grade][0]).hex()}" == COLOURS[grade].lower()
    assert (shown[codes == 0] == 255).all()


def test_the_cascade_leaves_what_it_skips_not_assessed(assess, town):
    before, after = np.hstack([town.before] * 2), np.hstack([town.after, town.before])
    findings = assess(before=before, after=after, cascade=True, window_px=512).findings
    assert np.isin(findings.grade_map()[:, :512], HEAVY).any()
    assert (findings.grade_map()[:, 512:] == Grade.NOT_ASSESSED).all()
    assert "passed over by the screener" in " ".join(findings.warnings)
