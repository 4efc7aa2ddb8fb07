import json
import re

import pytest
import torch
from safetensors.torch import load_file
from typer.testing import CliRunner

import dq
from dq.cli import app
from dq.datasets.chips import Chips
from dq.datasets.corpus import gather, leave_out
from dq.datasets.tiles import describe, split
from dq.evaluation.scores import Evaluation
from dq.models.quantizing import _key
from dq.models.runtime import Runner, prepared
from dq.models.store import locate
from dq.sample import draw_town
from dq.training.loop import Budget, Record, Trainer
from dq.training.train import RECIPES


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    for seed in range(3):
        draw_town(seed, 320, 320).save_xbd(folder, f"synthetic-tornado_{seed:08d}")
    return folder


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def new_run(name, labelled, checkpoint, seed=0, labels=""):
    training, validation = split(gather([str(labelled)]))
    recipe = RECIPES[name](training, validation, Chips())
    batch = recipe.batch
    recipe.batch, recipe.validate = lambda *both: batch(*both)[:2], lambda network: {}
    record = Record(
        plan=Budget(seed=seed, steps=2),
        training_tiles=describe(training),
        validation_tiles={},
        labels=labels,
    )
    return Trainer(recipe, recipe.network.from_pretrained(), record, checkpoint)


@pytest.mark.parametrize("name", RECIPES)
def test_a_resumed_run_ends_where_an_unbroken_one_does(name, labelled, tmp_path):
    def cut(record, loss):
        if record.step == 2:
            raise InterruptedError

    unbroken = new_run(name, labelled, tmp_path / "unbroken")
    unbroken.finish(lambda record, loss: None)
    with pytest.raises(InterruptedError):
        new_run(name, labelled, tmp_path / "cut").finish(cut)
    resumed = new_run(name, labelled, tmp_path / "cut")
    assert resumed.record.step == 1
    resumed.finish(lambda record, loss: None)
    torch.testing.assert_close(
        resumed.average.state_dict(), unbroken.average.state_dict(), atol=1e-3, rtol=0.02
    )
    with pytest.raises(dq.InputError, match="other data, seed or start"):
        new_run(name, labelled, tmp_path / "cut", seed=1)


def test_changed_labels_are_trained_on_and_not_taken_as_done(labelled, tmp_path):
    new_run("grader", labelled, tmp_path / "run", labels="first").finish(lambda record, loss: None)
    assert new_run("grader", labelled, tmp_path / "run", labels="first").record.progress == 1
    assert new_run("grader", labelled, tmp_path / "run", labels="second").record.step == 0


def test_no_validation_pair_is_trained_on(labelled):
    training, validation = split(gather([str(labelled), f"{labelled}@1"]))
    assert validation
    assert not {tile.name for tile in training} & {tile.name for tile in validation}


def test_an_unknown_event_is_named(labelled):
    with pytest.raises(dq.InputError, match="Choose from synthetic-tornado"):
        leave_out(gather([str(labelled)]), ["flood"])


def test_corrected_buildings_fine_tune_a_grader_that_assess_can_use(
    assessment, sample_pair, tmp_path
):
    labels = assessment.regraded({1: "destroyed"}).save(tmp_path / "first") / "buildings.geojson"
    pair = "--before", sample_pair[0], "--after", sample_pair[1], "--gsd", 0.5
    models = tmp_path / "models"
    said = command(
        "train",
        "grader",
        "--from",
        "shipped",
        "--labels",
        labels,
        *pair,
        "--steps",
        1,
        "--out",
        models,
    )
    assert re.search(r"the mean F1 of the grades went from \d\.\d\d to \d\.\d\d", said)
    record = Record.model_validate_json((models / "dq-grader" / "training.json").read_text())
    assert record.plan.starts_from == assessment.report.provenance.models["grader"]
    assert record.curve[-1].validation["building_f1"] > 0.5
    key = "encoder.bn1.running_mean"
    start, saved = (
        load_file(locate("grader", m) / "model.safetensors")[key] for m in (None, models)
    )
    trained = load_file(models / "grader.checkpoint")[f"average/body.{key}"]
    assert not torch.equal(start, saved)
    torch.testing.assert_close(saved, ((start + trained) / 2).half())
    ranges = (locate("grader", m) / "activation_ranges.json" for m in (models, None))
    ours, shipped = (set(map(_key, json.loads(path.read_text()))) for path in ranges)
    # The shipped ones also cover the joining of both dates' outputs, which no stage does.
    joined = {"built_head", "hidden_head.1", "rubble_head.1", "scale_head.1"}
    assert ours == shipped - {f"{head}/Concat#1" for head in joined}
    runner = Runner.open("grader", models / "dq-grader", "int8")
    assert prepared(runner) == models / "dq-grader" / "onnx"
    tuned = dq.Assessor.from_pretrained(models, precision="float32").assess(*sample_pair, gsd_m=0.5)
    assert tuned.report.provenance.models["grader"] != record.plan.starts_from
    assert tuned.report.buildings.destroyed


def test_evaluate_scores_a_folder_and_draws_it(labelled, tmp_path):
    assert "xView2 score" in command("evaluate", labelled, "--out", tmp_path)
    evaluation = Evaluation.read(tmp_path)
    assert evaluation.by_event["synthetic-tornado"] == evaluation.grader
    low, high = evaluation.building_f1_range
    assert 0.5 < low <= evaluation.grader.building_f1 <= high
    assert (tmp_path / "confusion.png").stat().st_size
    assert (tmp_path / "worst_pairs.png").stat().st_size
