"""Follows docs/tutorial.md, on synthetic imagery. The test plays the reader between commands."""

import csv
import re
import shlex
from pathlib import Path

import httpx
import numpy as np
import pytest
import shapely
from affine import Affine
from typer.testing import CliRunner

import dq
from benchmarks.forms import geotiff
from dq.cli import app
from dq.imagery.grid import Grid, reproject
from dq.imagery.raster import Raster
from dq.sample import draw_town
from tests.imagery.conftest import server  # noqa: F401
from tests.imagery.test_remote import links, write
from tests.web.test_launch import serving

PAGE = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
OPEN_IMAGERY, _, PRACTICE = PAGE.partition("### For this tutorial")


class Reader:
    """Takes the page's blocks of code in their order, so that none is passed over."""

    def __init__(self, page):
        self.page, self.blocks = page, re.findall(r"^```(\w+)\n(.*?)^```$", page, re.M | re.S)

    def take(self, language):
        kind, code = self.blocks.pop(0)
        assert kind == language
        return code

    def command(self):
        program, *arguments = shlex.split(self.take("sh"))
        assert program == "dq"
        return arguments

    def run(self):
        done = CliRunner().invoke(app, self.command(), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    def see(self, printed):
        """The words are the page's. The figures move with the networks."""
        for line in self.take("text").splitlines():
            assert wording(line) in wording(printed)

    def finish(self):
        assert not self.blocks
        for name in re.findall("`(out/[^`]+)`", self.page):
            assert Path(name).exists() or name.startswith("out/islahiye/maxar_"), name


def wording(text):
    return " ".join(re.sub(r"\d+([.,]\d+)*", "0", text).split())


def rows(path):
    with Path(path).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def report(folder):
    return dq.Report.read(Path(folder, "report.json"))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def catalogue(server, town, monkeypatch):  # noqa: F811
    """Stands in for Maxar's, with the synthetic town where the tutorial looks for Islahiye."""
    crs, event = "EPSG:32637", server.folder / "Kahramanmaras-turkey-earthquake-23"
    ((x, y),) = reproject(np.array([[36.631, 37.0255]]), "EPSG:4326", crs)
    grid = Grid(1536, 1536, Affine(0.5, 0, x - 384, 0, -0.5, y + 384), crs)
    ground = shapely.transform(shapely.box(0, 0, *grid.shape), grid.to_crs)
    days = {"2022-12-27": town.before, "2023-02-07": town.after}
    write(event / "collection.json", {"type": "Collection", "links": links("item", days)})
    for day, pixels in days.items():
        image = geotiff(event / day, np.tile(pixels, (3, 3, 1)), grid.transform, crs, tiled=True)
        item = {
            "type": "Feature",
            "stac_version": "1.0.0",
            "id": day,
            "bbox": ground.bounds,
            "geometry": shapely.geometry.mapping(ground),
            "properties": {"datetime": f"{day}T08:00:00Z"},
            "assets": {"visual": {"href": image.name}},
        }
        write(event / day, item)
    write(event.parent / "all.json", {"links": links("child", [f"{event.name}/collection.json"])})
    monkeypatch.setattr("dq.maxar.CATALOGUES", [f"{server.url}/all.json"])


@pytest.mark.usefixtures("catalogue")
def test_open_imagery_gives_a_report_and_a_pair_to_follow_along_with():
    reader = Reader(OPEN_IMAGERY)
    reader.run()
    reader.finish()
    found = report("out/islahiye")
    before, after = found.provenance.before, found.provenance.after
    assert (str(before.date), str(after.date)) == ("2022-12-27", "2023-02-07")
    assert before.width_px * found.imagery.gsd_m == pytest.approx(500, rel=0.05)
    assert found.buildings.destroyed
    pair = re.findall("`(out/islahiye/maxar_[^`]+)`", PRACTICE)
    assert dq.assess(*pair).report.buildings == found.buildings


def fill_in(sheet):
    """Types the drawn town's true grades as the page says, and gives its true damage share."""
    with Raster("out/demo/synthetic_before.tif") as raster:
        grid = raster.grid
    truth, answers = draw_town().grades, rows(sheet)
    buildings = rows(sheet.with_name("buildings.csv"))
    for answer in answers:
        building = buildings[int(answer["id"]) - 1]
        point = np.array([[building["longitude"], building["latitude"]]], float)
        ((x, y),) = grid.from_crs(point).astype(int)
        answer["grade"] = str(truth[y, x] or 1)
    sheet.write_text("\n".join(map(",".join, [answers[0], *(row.values() for row in answers)])))
    return np.isin(truth[truth > 0], (3, 4)).mean()


def test_an_analysts_two_days_go_as_the_tutorial_says(tmp_path):
    reader = Reader(PRACTICE)
    assert "synthetic" in reader.run()

    reader.see(reader.run())
    unchecked = report("out/town")
    assert unchecked.imagery.gsd_m == pytest.approx(0.5, abs=0.001)
    assert unchecked.provenance.costs.given.country == "USA"

    reader.run()
    ranked = sorted(rows("out/town/districts.csv"), key=lambda row: row["rank"])
    assert len(ranked) == 4
    assert [row["name"] for row in ranked[:2]] == ["Northeast", "Southwest"]
    assert "Not checked on this event" in Path("out/town/report.html").read_text(encoding="utf-8")

    reader.run()
    true_share = fill_in(Path("out/town/check.csv"))
    reader.see(reader.run())
    checked = report("out/town")
    assert checked.check.buildings == 60
    assert checked.damage_share.low < true_share < checked.damage_share.high
    assert checked.badly_hit != unchecked.badly_hit

    table = {row["name"]: row for row in rows("out/town/districts.csv")}
    for name, rank in re.findall(r"^\| (\w+) \| (\d) \|", PAGE, re.M):
        assert table[name]["rank"] == rank
    for column in re.findall(r"`(\w+)`", re.search(r"\| `name` .*", PAGE)[0]):
        assert all(row[column] for row in table.values())
    total = sum(float(row["badly_hit"]) for row in table.values())
    assert total == pytest.approx(checked.badly_hit.value, abs=0.1)

    Path("visited.csv").write_text(reader.take("csv"))
    reader.run()
    assert report("out/town") == checked
    later = report("out/day2")
    earlier, now = (rows(f"out/{day}/buildings.csv") for day in ("town", "day2"))
    assert [row["grade"] for row in now[:2]] == ["major", "minor"]
    assert [row["model_grade"] for row in now] == [row["model_grade"] for row in earlier]
    assert later.check.buildings == 60
    assert len(rows("out/day2/districts.csv")) == 4
    assert later.building_damage_usd.value < checked.building_damage_usd.value
    assert (checked.loss_scope, later.loss_scope) == ("in_view", "whole_event")
    assert later.provenance.costs.given.deaths == 12

    with serving(["-m", "dq", *reader.command()], tmp_path) as url:
        assert httpx.get(url, trust_env=False).is_success
    (opened,) = tmp_path.glob("results/*/assessment.dq")
    assert dq.Assessment.load(opened.parent).report == later

    names = {}
    exec(reader.take("python"), names)
    assert names["result"].report == later
    reader.finish()
