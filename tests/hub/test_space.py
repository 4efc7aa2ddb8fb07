import json
import re
from contextlib import closing
from importlib.metadata import requires
from zipfile import ZipFile

from gradio_client import Client, handle_file
from packaging.requirements import Requirement

from dq.models.store import MODEL_NAMES

from .conftest import CHECKOUT, NAMESPACE, requirements_of, serving

ZERO_GPU_TORCH = "2.13.0"  # The newest that its builder allows.


def test_the_space_carries_no_weights(repos):
    files = repos["dq-space"].files
    assert not [path for path in files if path.startswith("dq/weights/dq-")]
    assert sum(map(len, files.values())) < 3e6


def test_the_space_pins_all_but_torch_which_zero_gpus_builder_caps(repos):
    needs = {need.name: need for need in map(Requirement, requirements_of(repos))}
    assert len(needs) == len(re.findall(r"^\w", (CHECKOUT / "requirements.txt").read_text(), re.M))
    floor = needs.pop("torch")
    assert floor.specifier.contains(ZERO_GPU_TORCH)
    for need in needs.values():
        assert re.fullmatch(r"==[\w.]+", str(need.specifier))
        assert need.name != "torchvision"
        for more in map(Requirement, requires(need.name) or ()):
            if more.name == "torch" and not more.marker:
                assert more.specifier.contains(ZERO_GPU_TORCH), need


def test_with_only_its_requirements_the_space_gives_the_commands_numbers_and_files(
    hub, repos, new_machine, monkeypatch
):
    local, remote = new_machine(), new_machine().without_dq(requirements_of(repos))
    options = "--gsd", 0.5, "--country", "USA", "--deaths", 3, "--out", "out"
    local.succeed("dq", "assess", "before.png", "after.png", *options)
    expected = json.loads((local.folder / "out" / "report.json").read_text())

    remote.succeed("hf", "download", f"{NAMESPACE}/dq-space", "--type=space", "--local-dir=app")
    # A later, broken commit of a model must not reach the Space.
    grader = repos["dq-grader"]
    monkeypatch.setitem(grader.refs, "main", grader.refs["main"])
    grader.commit({"dq.json": b"{}"})
    earlier = len(hub.requests)
    downloads = local.folder / "downloads"
    with (
        serving(remote, remote.folder / "app", "app.py") as url,
        closing(
            Client(url, token=False, analytics_enabled=False, download_files=downloads)
        ) as client,
    ):
        pair = {date: handle_file(local.folder / f"{date}.png") for date in ("before", "after")}
        report, zipped = client.predict(
            **pair, gsd_m=0.5, country="USA", deaths=3, api_name="/assess"
        )

    fetched = [path for verb, path in hub.requests[earlier:] if verb == "GET"]
    for name in MODEL_NAMES:
        assert any(re.search(rf"/dq-{name}/resolve/\w{{40}}/model.safetensors", p) for p in fetched)
    with ZipFile(zipped) as download:
        assert json.loads(download.read("report.json")) == report
        assert set(download.namelist()) >= {path.name for path in local.folder.glob("out/[!.]*")}
        assert download.read("buildings.csv") == (local.folder / "out/buildings.csv").read_bytes()
    assert report.pop("provenance")["models"] == expected.pop("provenance")["models"]
    assert report == expected
    assert report["buildings"]["destroyed"]
