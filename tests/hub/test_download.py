"""Each test runs dq in a process of its own, as the Hub's client reads its settings on import."""

import json

import pytest

import dq
from dq.models.store import SHIPPED, fingerprint

from .conftest import NAMESPACE
from .stand_in import TOKEN, Repo

PRICE = "loss", "--destroyed", 500, "--deaths", 12


def shipped_files(name):
    return {path.name: path.read_bytes() for path in (SHIPPED / name).glob("*.*")}


def changed(files, name, **changes):
    return files | {name: json.dumps(json.loads(files[name]) | changes).encode()}


@pytest.fixture
def loss_repo(hub):
    repo = hub.repos["model", "lab/dq-loss"] = Repo()
    repo.commit(shipped_files("dq-loss"))
    return repo


def assert_refused(result, cause):
    assert result.returncode == 2, result.stderr
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


def test_a_namespace_gives_the_shipped_models_and_then_works_offline(hub, published, machine):
    code = (
        f"import dq; assessor = dq.Assessor.from_pretrained('{NAMESPACE}');"
        "print(*(network.revision for network in assessor.networks.all))"
    )
    online = machine.succeed(machine.python, "-c", code)
    names = "screener", "segmenter", "grader"
    assert online.split() == [fingerprint(SHIPPED / f"dq-{name}") for name in names]
    earlier = len(hub.requests)
    assert machine.succeed(machine.python, "-c", code, HF_HUB_OFFLINE="1") == online
    assert len(hub.requests) == earlier


def test_the_cache_serves_while_the_hub_is_down(hub, loss_repo, machine, monkeypatch):
    first = machine.dq(*PRICE, "--models", "lab")
    monkeypatch.setattr(hub, "refusals", {"/": 500})
    second = machine.dq(*PRICE, "--models", "lab")
    assert json.loads(second.stdout) == json.loads(first.stdout)
    assert_refused(machine.dq(*PRICE, "--models", "other"), "could not be downloaded")


def test_a_revision_is_a_tag_or_a_commit(loss_repo, machine):
    first = loss_repo.refs["v1"] = loss_repo.refs["main"]
    markup = {"ratio": 7, "interval_factor": 2, "events": 5}
    loss_repo.commit(changed(loss_repo.files, "config.json", markup=markup))
    code = (
        f"import dq\nfor revision in (None, 'v1', '{first}', 'v2'):\n"
        "    print(dq.LossModel.from_pretrained('lab/dq-loss', revision).parameters.markup.ratio)"
    )
    result = machine.run(machine.python, "-c", code)
    shipped = dq.LossModel.from_pretrained(SHIPPED / "dq-loss").parameters.markup.ratio
    assert list(map(float, result.stdout.split())) == [7, shipped, shipped]
    assert "ModelError: lab/dq-loss has no revision v2" in result.stderr


def test_a_folder_has_no_revision():
    with pytest.raises(dq.ModelError, match="no revision v1"):
        dq.LossModel.from_pretrained(SHIPPED / "dq-loss", "v1")
    with pytest.raises(dq.ModelError, match="no revision v1"):
        dq.Assessor.from_pretrained(SHIPPED, "v1")


@pytest.mark.parametrize(
    ("models", "variables", "cause"),
    [
        ("nobody", {}, "the Hub shows no such repo"),
        ("lab", {"HF_HUB_OFFLINE": "1"}, "not in the cache, and HF_HUB_OFFLINE is set"),
        ("out/mistyped", {}, "neither a folder nor a Hub namespace"),
    ],
)
def test_models_that_cannot_be_had_are_named(machine, models, variables, cause):
    assert_refused(machine.dq(*PRICE, "--models", models, **variables), cause)


def test_a_private_repo_needs_the_token(loss_repo, machine):
    loss_repo.settings["visibility"] = "private"
    assert_refused(machine.dq(*PRICE, DQ_MODELS="lab"), "needs HF_TOKEN")
    assert machine.dq(*PRICE, DQ_MODELS="lab", HF_TOKEN=TOKEN).returncode == 0


@pytest.mark.parametrize(
    ("file", "spoil", "cause"),
    [
        ("model.safetensors", lambda data: data[:-8] + b"\1" * 8, "model.safetensors of lab/"),
        ("config.json", lambda data: data.replace(b"1", b"0"), "config.json of lab/dq-loss is"),
        ("model.safetensors", lambda data: data[:1000], "could not be downloaded"),
    ],
)
def test_a_corrupt_download_is_refused_and_not_kept(hub, loss_repo, machine, file, spoil, cause):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hub, "spoil", lambda path, data: spoil(data) if path == file else data)
        assert_refused(machine.dq(*PRICE, "--models", "lab"), cause)
    assert machine.dq(*PRICE, "--models", "lab").returncode == 0


def test_a_newer_format_asks_for_an_upgrade(hub, loss_repo, machine):
    screener = hub.repos["model", "lab/dq-screener"] = Repo()
    screener.commit(changed(shipped_files("dq-screener"), "dq.json", format_version=3, gsd_m=None))
    result = machine.dq("scan", "after.png", "--out", "out", "--models", "lab")
    assert_refused(result, "model format 3, and this dq reads format 2. Upgrade")


def test_a_pickle_is_never_even_fetched(hub, loss_repo, machine):
    files = dict(loss_repo.files)
    files["pytorch_model.bin"] = files.pop("model.safetensors")
    loss_repo.commit(files)
    assert_refused(machine.dq(*PRICE, "--models", "lab"), "model.safetensors")
    assert not [path for _, path in hub.requests if path.endswith(".bin")]
