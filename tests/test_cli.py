import json
import subprocess
import sys

import pytest

import dq


def test_the_command_gives_pythons_numbers(run_dq, assessment, sample_pair, tmp_path):
    options = "--gsd", 0.5, "--country", "usa", "--deaths", 3
    done = run_dq("assess", *sample_pair, "--out", tmp_path, *options)
    assert done.returncode == 0, done.stderr
    assert str(tmp_path / "report.html") in done.stdout
    assert dq.Report.read(tmp_path / "report.json") == assessment.report


def test_the_demo_says_that_it_is_synthetic_and_finds_damage(run_dq, tmp_path):
    done = run_dq("demo", "--out", tmp_path)
    assert "synthetic" in done.stdout, done.stderr
    assert json.loads((tmp_path / "report.json").read_text())["buildings"]["destroyed"] > 10


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "does not exist"), (b"", "empty"), (b"words", "not a readable")]
)
def test_a_bad_file_gets_status_2_and_its_name(run_dq, sample_pair, tmp_path, content, cause):
    bad = tmp_path / "bad.png"
    if content is not None:
        bad.write_bytes(content)
    done = run_dq("assess", sample_pair[0], bad, "--out", tmp_path / "out")
    assert done.returncode == 2
    assert str(bad) in done.stderr
    assert cause in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_assessing_on_the_processor_imports_no_heavy_library(assessment, sample_pair, tmp_path):
    program = """
import sys, dq, dq.cli
assessor = dq.Assessor.from_pretrained(precision=sys.argv[4])
assessor.assess(*sys.argv[1:3], gsd_m=0.5).save(sys.argv[3])
print(*sys.modules)
"""
    arguments = [sys.executable, "-c", program, *sample_pair, tmp_path, "int8"]
    if assessment.report.provenance.precision != "int8":
        subprocess.run(arguments, check=True)  # Prepares the 8-bit networks.
    modules = subprocess.check_output(arguments, text=True).split()
    assert not {"torch", "sklearn", "pandas", "gradio", "matplotlib", "scipy"} & set(modules)


def test_a_loss_from_counts_imports_no_geographic_library():
    program = """
import sys, dq.cli
dq.cli.app(["loss", "--destroyed=500", "--country=Nepal"], standalone_mode=False)
print(*sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "event_loss_usd" in printed
    assert not {"rasterio", "pyproj", "shapely", "cv2"} & set(printed.split())
