import subprocess
import tomllib
from fnmatch import fnmatch
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import dq
from dq.errors import ExtraError
from dq.models import extra

CHECKOUT = Path(__file__).parents[1]
SETTINGS = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
LIGHT = SETTINGS["project"]["dependencies"]
FULL = SETTINGS["project"]["optional-dependencies"]["full"]


def test_the_requirements_are_the_light_install_and_its_extra():
    lines = (CHECKOUT / "requirements.txt").read_text().splitlines()
    assert sorted(line for line in lines if not line.startswith("#")) == sorted(LIGHT + FULL)


def test_dq_knows_each_module_of_the_extra():
    homes = packages_distributions()
    known = {canonicalize_name(homes[module][0]) for module in extra.MODULES}
    assert known == {Requirement(line).name for line in FULL}


def test_only_a_module_of_the_extra_is_blamed_on_the_light_install():
    with pytest.raises(ExtraError, match="This needs onnx") as caught, extra.needing_full():
        import onnx.absent  # noqa: F401
    assert isinstance(caught.value, dq.DqError)
    with pytest.raises(ModuleNotFoundError), extra.needing_full():
        import numpy.absent  # noqa: F401


def test_the_wheel_takes_every_kind_of_file_in_the_package():
    kinds = ["*.py", *SETTINGS["tool"]["setuptools"]["package-data"]["*"]]
    listed = subprocess.check_output(["git", "ls-files", "dq"], cwd=CHECKOUT, text=True)
    names = {Path(path).name for path in listed.splitlines()}
    assert not {name for name in names if not any(fnmatch(name, kind) for kind in kinds)}
