"""docs/api.md is current and complete, and its examples run."""

import doctest
import inspect
import json
import re
from datetime import datetime

import pystac
import pytest
import shapely
from affine import Affine
from shapely.geometry import mapping

import dq
from benchmarks.forms import geotiff
from docs import make_api
from dq.options import OptionRecord

ENTRIES = dict(make_api.entries(" ".join(make_api.CHAPTERS.values())))
CLASSES = {name: thing for name, thing in ENTRIES.items() if inspect.isclass(thing)}
NETWORK = "dq.models.network.Network"  # The one class whose arguments are not its fields.
PAGE = make_api.PAGE.read_text(encoding="utf-8")


def test_the_page_is_what_the_docstrings_say():
    current = make_api.render() == PAGE
    assert current, "docs/api.md is out of date. Run: python -m docs.make_api"


@pytest.mark.parametrize("name", dq._HOMES)
def test_each_exported_name_is_on_the_page_with_all_its_members(name):
    thing = ENTRIES[f"dq.{name}"]
    assert thing.__doc__
    bases = [base for base in getattr(thing, "__mro__", ()) if base in CLASSES.values()]
    shown = {key for base in bases for key in make_api.attributes(base)}
    shown |= {
        key.rpartition(".")[2] for key in ENTRIES if CLASSES.get(key.rpartition(".")[0]) in bases
    }
    members = {
        key
        for base in bases
        for key, member in vars(base).items()
        if inspect.isroutine(member) or isinstance(member, property)
    }
    assert {key for key in members if not key.startswith("_")} <= shown


@pytest.mark.parametrize("name", CLASSES)
def test_each_field_is_described(name):
    cls = CLASSES[name]
    fields = {*getattr(cls, "__dataclass_fields__", ()), *getattr(cls, "model_fields", ())}
    described = cls.declared() if issubclass(cls, OptionRecord) else make_api.attributes(cls)
    assert fields <= described.keys()


@pytest.mark.parametrize("name", [*sorted(ENTRIES.keys() - CLASSES.keys()), NETWORK])
def test_each_argument_is_described_in_order_and_no_other(name):
    described = make_api.items(make_api.sections(ENTRIES[name]).get("Args", ""))
    names = [each.lstrip("*") for key, _ in described for each in key.split(", ")]
    assert names == [each.name for each in make_api.parameters(ENTRIES[name])]


def test_each_member_that_the_text_mentions_exists():
    classes = {make_api.short(name): cls for name, cls in CLASSES.items()}
    mentions = set(re.findall(r"`([A-Z]\w+)\.(\w+)`", PAGE))
    assert ("Assessment", "save") in mentions
    for owner, member in mentions:
        assert member in {*dir(classes[owner]), *make_api.attributes(classes[owner])}


def test_each_link_within_the_page_has_one_heading():
    anchors = list(map(make_api.anchor, re.findall(r"^#+ (.+)", PAGE, re.M)))
    assert {anchors.count(anchor) for anchor in re.findall(r"\]\(#(.*?)\)", PAGE)} == {1}


@pytest.fixture
def open_data(town, tmp_path, monkeypatch):
    """The synthetic town in a catalogue on disk, where the example of `maxar_pair` looks."""
    event = tmp_path / "catalogue" / "Synthetic-turkey-earthquake"
    event.mkdir(parents=True)
    crs, place = "+proj=tmerc +lat_0=37.575 +lon_0=36.925", Affine(0.5, 0, -128, 0, -0.5, 128)
    ground = shapely.Point(36.925, 37.575).buffer(0.002).envelope
    days = {"2023-01-06": town.before, "2023-02-16": town.after}
    for day, pixels in days.items():
        item = pystac.Item(day, mapping(ground), ground.bounds, datetime.fromisoformat(day), {})
        item.add_asset("visual", pystac.Asset(str(geotiff(event / day, pixels, place, crs))))
        item.save_object(False, str(event / f"{day}.json"))
    links = [{"rel": "item", "href": f"./{day}.json"} for day in days]
    (event / "collection.json").write_text(json.dumps({"type": "Collection", "links": links}))
    links = [{"rel": "child", "href": f"./{event.name}/collection.json"}]
    (catalogue := event.with_name("catalog.json")).write_text(json.dumps({"links": links}))
    monkeypatch.setattr("dq.maxar.CATALOGUES", (catalogue,))


def test_the_examples_run_and_print_what_the_page_shows(open_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = "\n".join(re.findall(r"^```pycon\n(.*?)^```$", PAGE, re.M | re.S))
    examples = doctest.DocTestParser().get_doctest(session, {}, "docs/api.md", None, None)
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    failed, attempted = runner.run(examples)
    assert (failed, attempted) == (0, PAGE.count(">>> "))


def test_maxar_pair_takes_a_moment_as_its_day_and_refuses_an_ambiguous_one(open_data, tmp_path):
    place = {"latitude": 37.575, "longitude": 36.925}
    before, _ = dq.maxar_pair("turkey", tmp_path, date=datetime(2023, 2, 6, 4, 17), **place)
    assert "2023-01-06" in before.read_text()
    with pytest.raises(dq.InputError, match="'6/2/2023' is no day"):
        dq.maxar_pair("turkey", tmp_path, date="6/2/2023", **place)
