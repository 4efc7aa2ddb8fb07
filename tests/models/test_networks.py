"""One contract for all three networks."""

import json
import shutil

import numpy as np
import onnx
import pytest
import torch
from scipy.special import expit

import dq
from dq.models import runtime
from dq.models.folding import folded
from dq.models.runtime import Runner, network_class
from dq.models.store import SHIPPED, fingerprint, locate


def test_saving_and_loading_change_nothing(name, tmp_path):
    network_class(name).from_pretrained().save_pretrained(tmp_path)
    for file in ("model.safetensors", "config.json", "dq.json"):
        assert (tmp_path / file).read_bytes() == (locate(name) / file).read_bytes()


def test_folding_changes_no_output(name, images):
    network = network_class(name).from_pretrained()
    with torch.inference_mode():
        tensors = [torch.tensor(image) for image in images]
        torch.testing.assert_close(folded(network)(*tensors), network(*tensors), atol=1e-3, rtol=0)


def test_eight_bits_agree_with_float32(name, outputs):
    exact, rough = (outputs(locate(name), p) for p in ("float32", "int8"))
    assert {key: x.shape for key, x in rough.items()} == {key: x.shape for key, x in exact.items()}
    for key in exact:
        assert np.abs(expit(rough[key]) - expit(exact[key])).mean() < 0.03, key


def test_a_grader_is_built_from_its_config(town, tmp_path):
    config = dq.Grader.default_config | {"encoder": "mobilenetv3_small_050"}
    dq.Grader(config).save_pretrained(tmp_path)
    logits = dq.Grader.from_pretrained(tmp_path).logits(*[town.before[None, :64, :64]] * 2)
    assert {name: 64 // x.shape[-1] for name, x in logits.items()} == config["outputs"]


def test_the_shipped_ranges_put_every_convolution_at_eight_bits(name):
    paths = runtime.prepared(Runner.open(name, locate(name), "int8")).glob("*.onnx")
    operators = {node.op_type for path in paths for node in onnx.load(path).graph.node}
    assert "QLinearConv" in operators
    assert "Conv" not in operators


def test_the_weights_fit_their_budget():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*") if path.is_file()) < 100e6


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(locate("grader"), tmp_path / "dq-grader")


def test_a_cut_file_of_weights_is_named(copy):
    weights = copy / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:1000])
    with pytest.raises(dq.ModelError, match=r"model\.safetensors"):
        dq.Grader.from_pretrained(copy)


def test_other_settings_are_another_revision(copy):
    settings = json.loads((copy / "dq.json").read_text())
    (copy / "dq.json").write_text(json.dumps(settings | {"window_px": 512}))
    assert fingerprint(copy) != fingerprint(locate("grader"))


@pytest.mark.parametrize("name", ["grader", "loss"])
def test_windows_line_endings_leave_a_revision_as_it_is(name, tmp_path):
    copy = shutil.copytree(locate(name), tmp_path / "copy")
    for path in copy.glob("*.json"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert fingerprint(copy) == fingerprint(locate(name))


def test_without_fitting_ranges_no_network_is_said_to_run_at_eight_bits(copy):
    (copy / "activation_ranges.json").write_text("{}")
    with pytest.raises(dq.ModelError, match="no 8-bit form"):
        Runner.open("grader", copy).load()
    (copy / "activation_ranges.json").unlink()
    assert dq.Assessor.from_pretrained(copy.parent).networks.precision == "float32 and int8"
