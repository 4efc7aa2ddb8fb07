"""The 8-bit form that lies beside a network's weights."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from typer.testing import CliRunner

import dq
from dq.cli import app
from dq.models import runtime
from dq.models.runtime import Runner, prepared
from dq.models.store import SHIPPED, locate


@pytest.fixture
def unshipped(tmp_path, monkeypatch):
    """No other folder has a form to offer."""
    monkeypatch.setattr(runtime, "SHIPPED", tmp_path / "nowhere")
    monkeypatch.setenv("DQ_CACHE", str(tmp_path / "cache"))


def copy_of(name, tmp_path):
    return shutil.copytree(locate(name), tmp_path / f"dq-{name}")


def form_of(name, folder):
    return prepared(Runner.open(name, folder, "int8"))


def assert_gives_the_shipped_outputs(name, folder, outputs):
    """Another processor may round a few weights the other way."""
    ours, shipped = (outputs(f, "int8") for f in (folder, locate(name)))
    assert ours.keys() == shipped.keys()
    for key in ours:
        assert np.abs(ours[key] - shipped[key]).mean() <= 0.02 * np.abs(shipped[key]).mean(), key


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def flip_a_byte(form):
    path = min(form.glob("*.onnx"))
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)


def change_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    key = max(weights, key=lambda key: weights[key].size)
    save_file(weights | {key: -weights[key]}, folder / "model.safetensors")


def age_the_export(folder):
    path = folder / "onnx" / "manifest.json"
    edit(path, origin=json.loads(path.read_text())["origin"] | {"export_version": 1})


def test_the_shipped_form_is_of_the_shipped_weights(name, outputs):
    assert form_of(name, locate(name)) == locate(name) / "onnx", "Run dq quantize dq/weights."
    exact, rough = (outputs(locate(name), p) for p in ("float32", "int8"))
    exact, rough = (np.concatenate([x[key].ravel() for key in exact]) for x in (exact, rough))
    assert np.corrcoef(exact, rough)[0, 1] > 0.99


def test_no_shipped_graph_names_a_file_of_the_machine_that_made_it(name):
    paths = list((locate(name) / "onnx").glob("*.onnx"))
    assert paths
    assert not [path for path in paths if b"site-packages" in path.read_bytes()]


@pytest.mark.parametrize(
    "spoil",
    [
        change_a_weight,
        age_the_export,
        lambda folder: edit(folder / "config.json", encoder="resnet34"),
        lambda folder: edit(folder / "activation_ranges.json", more=[0, 1]),
        lambda folder: edit(folder / "dq.json", window_px=512),
        lambda folder: flip_a_byte(folder / "onnx"),
        lambda folder: min(folder.glob("onnx/*.onnx")).unlink(),
        lambda folder: (folder / "onnx" / "manifest.json").write_text("{"),
    ],
    ids=["weights", "export", "config", "ranges", "window", "damaged", "missing", "manifest"],
)
def test_a_stale_or_damaged_form_is_never_used(spoil, unshipped, tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "quantize", lambda runner, folder: None)  # It takes seconds.
    folder = copy_of("grader", tmp_path)
    assert form_of("grader", folder) == folder / "onnx"
    spoil(folder)
    assert form_of("grader", folder).parent == tmp_path / "cache"


def test_an_older_folder_of_the_same_weights_takes_the_shipped_form(tmp_path):
    folder = copy_of("grader", tmp_path)
    shutil.rmtree(folder / "onnx")
    edit(folder / "dq.json", calibration={"temperature": 2})
    assert form_of("grader", folder) == SHIPPED / "dq-grader" / "onnx"


@pytest.mark.parametrize("name", ["screener"])
def test_a_damaged_form_in_the_cache_is_derived_again_and_kept(name, outputs, unshipped, tmp_path):
    folder = copy_of(name, tmp_path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runtime, "quantize", lambda _, to: shutil.move(folder / "onnx", to))
        flip_a_byte(folder / "onnx")
        cached = form_of(name, folder)
    assert_gives_the_shipped_outputs(name, folder, outputs)
    written = (cached / "manifest.json").stat()
    assert written.st_mtime > (locate(name) / "onnx" / "manifest.json").stat().st_mtime
    assert (form_of(name, folder) / "manifest.json").stat().st_ino == written.st_ino


@pytest.mark.parametrize("name", ["grader"])
def test_quantize_gives_a_folder_the_form_that_is_shipped(name, outputs, unshipped, tmp_path):
    folder = copy_of(name, tmp_path)
    min(folder.glob("onnx/*.onnx")).rename(folder / "onnx" / "gone_quantized.onnx")
    CliRunner().invoke(app, ["quantize", str(tmp_path)], catch_exceptions=False)
    assert form_of(name, folder) == folder / "onnx"
    assert not (folder / "onnx" / "gone_quantized.onnx").exists()
    assert_gives_the_shipped_outputs(name, folder, outputs)


def test_quantize_names_a_folder_without_a_network(tmp_path):
    with pytest.raises(dq.InputError, match="holds no network"):
        CliRunner().invoke(app, ["quantize", str(tmp_path)], catch_exceptions=False)
