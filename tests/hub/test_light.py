"""dq where only the light install's packages exist, and the cache is empty."""

import json
import shutil
from contextlib import closing

import pytest
from gradio_client import Client, handle_file

from dq.models.store import SHIPPED
from tests.test_packaging import LIGHT

from .conftest import CHECKOUT, NAMESPACE, serving

# The commands share a process, as each would import the same libraries.
RUNNER = """
import sys
from dq.cli import main
for line in sys.argv[1:]:
    sys.argv[1:] = line.split()
    try:
        main()
    except SystemExit as end:
        print("status", end.code or 0)
"""
PAIR = "before.png after.png --gsd 0.5"
WAY_OUT = 'the light install leaves out. Add it with: pip install "disaster-quantifier[full]"'


@pytest.fixture(scope="module")
def light(new_machine):
    """It seems to have a GPU too, which must not make dq look for torch."""
    machine = new_machine().without_dq(LIGHT)
    machine.python.with_name("nvidia-smi").touch(0o755)
    machine.environment |= {"PYTHONPATH": str(CHECKOUT), "DQ_CACHE": str(machine.folder / "cache")}
    return machine


def run_commands(machine, status, *lines):
    result = machine.run(machine.python, "-c", RUNNER, *lines)
    assert result.stdout.count(f"status {status}\n") == len(lines), result.stderr
    return result


def test_an_analysts_commands_run_and_convert_nothing(light, published, assessment):
    (light.folder / "pairs.csv").write_text("name,before,after,gsd\none,before.png,after.png,0.5\n")
    grades = "".join(f"{number},minor\n" for number in range(1, 21))
    (light.folder / "grades.csv").write_text(f"id,grade\n{grades}")
    run_commands(
        light,
        0,
        f"assess {PAIR} --country USA --geopackage --out result",
        f"assess {PAIR} --models {NAMESPACE} --out from-hub",
        "scan after.png --gsd 0.5 --out scan",
        "batch pairs.csv --out batch",
        "check result --sample 10",
        "update result --grades grades.csv --adapt --deaths 3 --out updated",
        "loss --destroyed 500",
    )
    for out in ("result", "from-hub", "batch/one"):
        report = json.loads((light.folder / out / "report.json").read_text())
        assert report["buildings"] == assessment.report.buildings.model_dump()
    assert not (light.folder / "cache").exists()


def test_the_app_assesses(light, assessment, tmp_path):
    pair = {date: handle_file(light.folder / f"{date}.png") for date in ("before", "after")}
    light.environment["DQ_RESULTS"] = str(tmp_path / "results")
    with (
        serving(light, light.folder, "-m", "dq", "app") as url,
        closing(Client(url, token=False, analytics_enabled=False, download_files=tmp_path)) as app,
    ):
        report, _ = app.predict(**pair, gsd_m=0.5, api_name="/assess")
    assert report["buildings"] == assessment.report.buildings.model_dump()


def test_a_command_that_needs_the_extra_says_how_to_get_it_in_one_line(light):
    older = shutil.copytree(SHIPPED / "dq-grader", light.folder / "older" / "dq-grader")
    with (older / "activation_ranges.json").open("a") as file:
        file.write("\n")
    commands = (
        f"assess {PAIR} --models older --out refused",
        "train grader --out models",
        "quantize older",
        "export . --out dataset",
    )
    lines = run_commands(light, 2, *commands).stderr.splitlines()
    upload = light.run(light.python, CHECKOUT / "hub_upload.py", "me", "--dry-run", "--out=hub")
    assert upload.returncode == 2
    assert [line.endswith(WAY_OUT) for line in lines + upload.stderr.splitlines()] == [True] * 5
    assert "onnx is missing, damaged or out of date" in lines[0]


@pytest.mark.parametrize(
    "code", ["dq.Grader", "dq.Assessor.from_pretrained(precision='float32').networks.grader.load()"]
)
def test_python_says_how_to_get_the_extra(light, code):
    assert light.run(light.python, "-c", f"import dq; {code}").stderr.endswith(f"{WAY_OUT}\n")
