import pytest

from dq.errors import InputError, ModelError
from dq.loss import LossModel


def test_the_nearest_event_to_haitis_figures_is_haiti_in_todays_dollars(model):
    nearest = model.nearest_events(11e9, 300_000)
    assert len(nearest) == 3
    assert (nearest[0].name, nearest[0].severity) == ("Haiti earthquake 2010", "severe")
    assert nearest[0].loss_usd == pytest.approx(8e9 * 313.7 / 218.1, rel=0.01)


def test_unknown_deaths_are_not_taken_for_none(model):
    (by_loss,), (bloodless,) = (model.nearest_events(3e11, toll, 1) for toll in (None, 0))
    assert by_loss.name == "Japan tsunami 2011"
    assert bloodless.deaths < 10


@pytest.mark.parametrize("hazard", ["wildfire", "flood", "hurricane", "tornado", "tsunami"])
def test_the_nearest_events_are_of_the_same_hazard(model, hazard):
    assert [each.hazard for each in model.nearest_events(5e9, 40, hazard=hazard)] == [hazard] * 3


def test_a_hazard_without_past_events_is_set_beside_the_usual_ones(model):
    assert model.nearest_events(5e9, 40, hazard="explosion") == model.nearest_events(5e9, 40)


def test_each_centre_lies_in_its_own_class_in_the_models_dollars(model):
    classes = [model.severity(each.loss_usd, round(each.deaths)) for each in model.centres]
    assert classes == [each.severity for each in model.centres] == ["gentle", "medium", "severe"]
    assert model.centres[0].loss_usd > 10**6.5276


def test_a_folder_without_events_shows_the_shipped_ones(model, tmp_path):
    model.save_pretrained(tmp_path)
    assert LossModel.from_pretrained(tmp_path).past_events == model.past_events


def test_a_damaged_list_of_events_is_named(model, tmp_path):
    model.save_pretrained(tmp_path)
    (tmp_path / "evidence.json").write_text("{}")
    with pytest.raises(ModelError, match=r"evidence\.json is damaged"):
        LossModel.from_pretrained(tmp_path).nearest_events(1e6, 1)


@pytest.mark.parametrize("values", [(float("nan"), 1), (1e6, -1)])
def test_impossible_figures_have_no_neighbours(model, values):
    with pytest.raises(InputError):
        model.nearest_events(*values)


def test_a_hazard_is_found_in_any_case_and_an_unknown_one_is_refused(model):
    assert model.events_like("Flood") == model.events_like("flood")
    with pytest.raises(InputError, match="hazard"):
        model.nearest_events(5e9, 40, hazard="meteor")
