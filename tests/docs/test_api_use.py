"""What a stranger tries first in a notebook."""

import re
import subprocess
import sys

import pytest

import dq


def test_help_and_completion_need_no_torch_and_a_network_says_how_to_get_it():
    code = """
import sys, dq
assert "assess" in dir(dq) and "numpy" not in sys.modules
assert dq.sample.draw_town
from dq import *
help(dq)
assert "torch" not in sys.modules
sys.modules["torch"] = sys.modules["timm"] = None  # As in a light install.
try:
    dq.Grader
except dq.ExtraError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "before: The place before the disaster" in done.stdout
    assert re.match(r"dq.Grader needs .*\[full\]", done.stdout.splitlines()[-1])


def test_a_result_and_an_assessor_show_as_one_short_line(assessment, assessor):
    count = len(assessment.to_geopandas())
    assert repr(assessment) == f"<dq.Assessment of synthetic_after.png: {count} buildings>"
    assert repr(assessor) == f"<dq.Assessor at {assessment.report.provenance.precision}>"


def test_totals_take_the_index_of_a_query_and_count_each_building_once(assessment):
    destroyed = assessment.to_geopandas().query("grade == 'destroyed'").index
    for rows in (destroyed, [*destroyed, *destroyed]):
        counts = assessment.totals(rows).buildings
        assert counts.assessed == counts.destroyed == assessment.report.buildings.destroyed > 0
    assert assessment.totals([]).repair_usd is None


@pytest.mark.parametrize("rows", [[-1], [10_000], [0.5], [True, False], ["first"]])
def test_totals_refuse_what_is_no_row(assessment, rows):
    with pytest.raises(dq.InputError, match="Rows are whole numbers from 0 to"):
        assessment.totals(rows)


def test_grades_without_ids_are_refused(assessment):
    with pytest.raises(dq.InputError, match=r"A Series .* from id to grade"):
        assessment.regraded(assessment.to_geopandas()["grade"][1:])
    with pytest.raises(dq.InputError, match=r"A list .* from id to grade"):
        assessment.checked(assessment.sample(2), ["major", "minor"])


def test_districts_that_are_no_file_are_refused_in_one_line(assessment):
    with pytest.raises(dq.InputError, match=r"^A GeoDataFrame .* districts\. Give a file's path"):
        assessment.by_districts(assessment.to_geopandas())
    with pytest.raises(dq.InputError, match="No districts were given"):
        assessment.by_districts(None)
