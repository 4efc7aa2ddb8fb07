"""Runs every snippet of the published cards and of the README, as a reader would."""

import json
import re
import shlex

import numpy as np
import pytest
from scipy.special import softmax

import dq
from dq.hub.dataset import Disaster, ImagePair
from dq.models.store import SHIPPED, fingerprint

from .conftest import CHECKOUT, NAMESPACE, requirements_of
from .stand_in import TOKEN

NEED_NO_DQ = ("dq-screener", "dq-segmenter", "dq-events")
NEED_DQ = ("dq-grader", "dq-loss", "dq-space")
# Each snippet gets names of its own, but all share a process: the imports take many seconds.
RUNNER = """
import json, sys
for snippet in json.load(open("snippets.json")):
    exec(snippet, {"__name__": "__main__"})
"""
# Otherwise `load_dataset` asks the dataset viewer, which is another host.
NO_VIEWER = "import datasets; datasets.config.USE_PARQUET_EXPORT = False"
PROBE = f"""
import json, sys
import numpy as np, segmentation_models_pytorch as smp, timm, torch
from datasets import load_dataset
from PIL import Image
from torchvision.transforms import functional
from transformers import pipeline

windows = np.load("windows.npz")
picture = Image.fromarray(windows["screener"])
screener = timm.create_model("hf-hub:{NAMESPACE}/dq-screener", pretrained=True).eval()
prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(screener))
scaled = functional.normalize(
    functional.to_tensor(windows["segmenter"]), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
)
configs = dict(
    events=load_dataset("{NAMESPACE}/dq-events", split="train"),
    imagery=load_dataset("{NAMESPACE}/dq-events", "imagery", split="train"),
)
outputs = dict(
    timm=screener(prepare(picture)[None])[0].tolist(),
    transformers=pipeline("image-classification", "{NAMESPACE}/dq-screener")(picture),
    smp=smp.from_pretrained("{NAMESPACE}/dq-segmenter").eval()(scaled[None]).tolist(),
    rows=dict((name, rows.to_list()) for name, rows in configs.items()),
    types=dict((name, kind.dtype) for name, kind in configs["events"].features.items()),
)
assert "dq" not in sys.modules
json.dump(outputs, open("outputs.json", "w"), default=str)
"""


def snippets(language, *pages):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", "\n".join(pages), re.M | re.S)
    assert {kind for kind, _ in found} <= {
        "sh",
        "powershell",
        "python",
        "json",
        "text",
        "mermaid",
        "bibtex",
    }
    return list(dict.fromkeys(code for kind, code in found if kind == language))


def cards(repos, names):
    return [repos[name].files["README.md"].decode() for name in names]


def run_python(machine, codes, **variables):
    (machine.folder / "snippets.json").write_text(json.dumps(codes))
    return machine.succeed(machine.python, "-c", RUNNER, **variables)


@pytest.fixture(scope="module")
def networks():
    return {"screener": dq.Screener.from_pretrained(), "segmenter": dq.Segmenter.from_pretrained()}


@pytest.fixture(scope="module")
def windows(networks, town):
    sides = {name: network.settings.window_px for name, network in networks.items()}
    return {name: town.after[::2, ::2][:side, :side].copy() for name, side in sides.items()}


@pytest.fixture(scope="module")
def without_dq(new_machine, repos, windows):
    """What the cards' snippets printed, and what other libraries computed, where dq is absent."""
    machine = new_machine().without_dq([*requirements_of(repos), "transformers"])
    pages = cards(repos, NEED_NO_DQ)
    np.savez(machine.folder / "windows.npz", **windows)
    machine.succeed("sh", "-ec", "".join(snippets("sh", *pages)))
    printed = run_python(machine, [NO_VIEWER, *snippets("python", *pages), PROBE])
    return json.loads((machine.folder / "outputs.json").read_text()) | {"printed": printed}


def test_the_cards_that_need_no_dq_run_without_it(without_dq):
    for text in ("'label': 'non-disaster'", "{'disaster': ", "intact building", "later_url"):
        assert text in without_dq["printed"]


def test_timm_and_transformers_give_our_screeners_output(without_dq, networks, windows):
    (logits,) = networks["screener"].predict(windows["screener"][None])[0]
    np.testing.assert_allclose(without_dq["timm"], logits, atol=1e-4)
    chances = {each["label"]: each["score"] for each in without_dq["transformers"]}
    # Unless told otherwise, transformers computes at the weights' own half precision.
    ours = dict(zip(("disaster", "non-disaster"), softmax(logits).tolist(), strict=True))
    assert chances == pytest.approx(ours, abs=5e-3)


def test_smp_gives_our_segmenters_output(without_dq, networks, windows):
    (logits,) = networks["segmenter"].predict(windows["segmenter"][None])
    np.testing.assert_allclose(without_dq["smp"], logits, atol=1e-3)


def test_datasets_gives_both_configs_with_their_types(without_dq):
    for config, record in (("events", Disaster), ("imagery", ImagePair)):
        assert list(map(record.model_validate, without_dq["rows"][config])) == record.read()
    types = {"date": "date32", "deaths": "int64", "loss_usd": "int64", "severity": "string"}
    assert types.items() <= without_dq["types"].items()


def test_the_other_cards_install_dq_from_the_hub_and_run(machine, repos, assessment):
    assert repos.keys() == {*NEED_NO_DQ, *NEED_DQ}
    machine, pages = machine.without_dq(requirements_of(repos)), cards(repos, NEED_DQ)
    machine.succeed("sh", "-ec", "".join(snippets("sh", *pages)))
    printed = run_python(machine, [*snippets("python", *pages), "import dq; print(dq.__file__)"])
    assert printed.splitlines()[-1].startswith(str(machine.folder))
    for out in ("mine", "grader"):
        report = json.loads((machine.folder / "out" / out / "report.json").read_text())
        assert report["buildings"] == assessment.report.buildings.model_dump()
        assert report["provenance"]["models"]["grader"] == fingerprint(SHIPPED / "dq-grader")


def runnable(line):
    """`make` would run this very suite and `dq app` never ends, so those two are only parsed."""
    match shlex.split(line, comments=True):
        case [] | ["." | "source", ".venv/bin/activate"]:
            return ":"
        case ["pip", "install", "."]:  # It would replace the dq under test.
            return shlex.join(["pip", "install", "--dry-run", "--no-deps", str(CHECKOUT)])
        case ["make", *targets]:
            return shlex.join(["make", "--dry-run", "-C", str(CHECKOUT), *targets])
        case ["dq", "app", *options]:
            return shlex.join(["dq", "app", *options, "--help"])
    return line


def test_the_readmes_snippets_run(machine):
    page = (CHECKOUT / "README.md").read_text()
    (machine.folder / "hub_upload.py").symlink_to(CHECKOUT / "hub_upload.py")
    lines = "".join(snippets("sh", page)).replace("\\\n", " ").splitlines()
    machine.succeed("sh", "-ec", "\n".join(map(runnable, lines)), HF_TOKEN=TOKEN)
    assert run_python(machine, snippets("python", page))
    assert list(machine.folder.glob("**/report.html"))
