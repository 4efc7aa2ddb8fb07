import errno
import json
import re
import shutil
import sys
from pathlib import Path

import pytest

import dq
from dq.hub import cards
from dq.hub.release import Release
from dq.hub.upload import Uploader, write
from dq.models.store import MODEL_NAMES, SHIPPED

from .conftest import CHECKOUT, NAMESPACE
from .stand_in import TOKEN, Repo

PINS = "dq/weights/pins.json"


@pytest.fixture(scope="module")
def release():
    """Builds each repo once, as the charts take seconds; so every card names `NAMESPACE`."""
    first = Release(NAMESPACE, CHECKOUT)
    models, dataset = first.models(), first.dataset()

    class Built(Release):
        def models(self):
            return models

        def dataset(self):
            return dataset

    return lambda namespace: Built(namespace, CHECKOUT)


@pytest.fixture
def publish(hub, release, monkeypatch):
    """Publishes from this process, which has the slow libraries loaded already."""
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    monkeypatch.setattr(hub, "refusals", {})
    return lambda namespace, **options: list(Uploader(**options).publish(release(namespace)))


def own(hub, namespace):
    return {name: r for (_, name), r in hub.repos.items() if name.startswith(f"{namespace}/")}


def test_one_command_publishes_six_repos_and_says_so(hub, published):
    kinds = {name: kind for kind, name in hub.repos if name.startswith(f"{NAMESPACE}/")}
    assert kinds == {
        **{f"{NAMESPACE}/dq-{name}": "model" for name in MODEL_NAMES},
        f"{NAMESPACE}/dq-events": "dataset",
        f"{NAMESPACE}/dq-space": "space",
    }
    assert re.findall(r"^(\S+): published \d+ files", published.stdout, re.M) == list(kinds)
    assert TOKEN not in published.stdout + published.stderr


def test_a_second_run_changes_nothing(hub, published, publish):
    earlier = len(hub.requests)
    lines = publish(NAMESPACE)
    assert [" unchanged " in line for line in lines] == [True] * 6
    assert not [path for verb, path in hub.requests[earlier:] if verb == "PUT" or "/commit" in path]


def test_an_interrupted_run_is_finished_by_the_next(hub, publish):
    hub.refusals["cut/dq-grader/commit"] = 400
    with pytest.raises(dq.DqError, match=r"cut/dq-grader \(400.*Run this again") as caught:
        publish("cut")
    assert TOKEN not in str(caught.value)
    assert PINS not in own(hub, "cut")["cut/dq-space"].files
    hub.refusals.clear()
    assert [" unchanged " in line for line in publish("cut")] == [True] * 2 + [False] * 4
    repos = own(hub, "cut")
    assert [len(repo.commits) for repo in repos.values()] == [2] * 6
    for pin in json.loads(repos["cut/dq-space"].files[PINS]).values():
        assert pin["revision"] == repos[pin["repo"]].refs["main"]


def test_an_update_drops_old_code_and_keeps_the_owners_files(hub, publish):
    space = hub.repos["space", "old/dq-space"] = Repo()
    space.commit({"dq/gone.py": b"", "notes.txt": b"mine", "app.py": b"old"})
    assert "deleted dq/gone.py;" in publish("old")[-1]
    assert "dq/gone.py" not in space.files
    assert space.files["notes.txt"] == b"mine"
    assert space.files["app.py"] == (CHECKOUT / "app.py").read_bytes()


def test_an_update_drops_a_graph_that_the_network_no_longer_has(hub, publish):
    grader = hub.repos["model", "parts/dq-grader"] = Repo()
    grader.commit({"onnx/gone_quantized.onnx": b"", "onnx/model.onnx": b"mine"})
    assert "deleted onnx/gone_quantized.onnx;" in publish("parts")[2]
    assert grader.files["onnx/model.onnx"] == b"mine"


def test_private_makes_every_repo_private_and_keeps_the_token_out_of_the_space(hub, publish):
    lines = publish("shy", private=True, hardware="zero-a10g")
    repos = own(hub, "shy")
    assert [repo.private for repo in repos.values()] == [True] * 6
    assert repos["shy/dq-space"].settings["hardware"] == "zero-a10g"
    assert TOKEN not in json.dumps(repos["shy/dq-space"].settings)
    assert "secret named HF_TOKEN" in lines[-1]


def test_private_uploads_nothing_if_one_repo_is_public_already(hub, publish):
    hub.repos["dataset", "mixed/dq-events"] = Repo()
    with pytest.raises(dq.InputError, match="mixed/dq-events exists and is public"):
        publish("mixed", private=True)
    assert {len(repo.commits) for repo in own(hub, "mixed").values()} == {1}


def test_a_wrong_token_is_named_but_not_shown(publish, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_mistyped")
    with pytest.raises(dq.DqError, match="token is not valid") as caught:
        publish("stranger")
    assert "hf_mistyped" not in str(caught.value)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([NAMESPACE], "no Hugging Face token"),
        ([NAMESPACE, "--out", "there"], "--dry-run and --out"),
        ([f"{NAMESPACE}/dq"], "no Hub namespace"),
    ],
)
def test_a_bad_call_exits_with_its_cause_and_sends_nothing(hub, machine, arguments, cause):
    earlier = len(hub.requests)
    result = machine.run(sys.executable, CHECKOUT / "hub_upload.py", *arguments)
    assert result.returncode == 2
    assert cause in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert len(hub.requests) == earlier


def test_a_dry_run_writes_the_same_repos(repos, release, tmp_path):
    assert len(list(write(release(NAMESPACE), tmp_path))) == 6
    for name, repo in repos.items():
        paths = (path for path in (tmp_path / name).rglob("*") if path.is_file())
        written = {path.relative_to(tmp_path / name).as_posix(): path for path in paths}
        assert written.keys() == repo.files.keys() - {".gitattributes"}
        assert {n for n, path in written.items() if path.read_bytes() != repo.files[n]} <= {PINS}


def test_a_dry_run_leaves_someones_own_model_alone(release, tmp_path):
    weights = tmp_path / "dq-grader" / "model.safetensors"
    weights.parent.mkdir()
    weights.write_bytes(b"fine-tuned")
    with pytest.raises(dq.InputError, match="would be overwritten"):
        list(write(release(NAMESPACE), tmp_path))
    assert weights.read_bytes() == b"fine-tuned"


def test_a_dry_run_on_a_full_disk_leaves_what_was_there(release, tmp_path, monkeypatch):
    def held():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def fills_up(path, content):
        if "dq-space" in path.parts:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, content)

    list(write(release("earlier"), tmp_path / "old"))
    (tmp_path / "new").mkdir()
    earlier, write_bytes = held(), Path.write_bytes
    monkeypatch.setattr(Path, "write_bytes", fills_up)
    for out in ("old", "new"):
        with pytest.raises(dq.InputError, match="No space left"):
            list(write(release(NAMESPACE), tmp_path / out))
    assert held() == earlier


def test_no_card_gives_the_scores_of_other_weights(tmp_path):
    folder = shutil.copytree(SHIPPED / "dq-segmenter", tmp_path / "dq-segmenter")
    with (folder / "dq.json").open("a") as file:
        file.write("\n")
    with pytest.raises(dq.ModelError, match="Run dq evaluate"):
        cards.Cards(CHECKOUT / "model_cards", NAMESPACE).model("segmenter", folder)


def test_no_pickle_and_no_imagery_is_published(repos):
    paths = {path for repo in repos.values() for path in repo.files}
    assert not [p for p in paths if p.endswith((".bin", ".pt", ".pkl", ".pyc", ".jpg", ".tif"))]
    assert {p for p in paths if p.endswith(".png")} == {"curves.png", "errors.png"}
