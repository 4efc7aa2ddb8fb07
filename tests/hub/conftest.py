import os
import shutil
import socket
import subprocess
import sys
import venv
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import pytest
from huggingface_hub import constants
from packaging.requirements import Requirement

from .stand_in import TOKEN, Hub

CHECKOUT = Path(__file__).parents[2]
NAMESPACE = "someone"


def resolved(requirements):
    """The installed distributions that pip would take for `requirements`."""
    found, waiting = {}, list(map(Requirement, requirements))
    while waiting:
        need = waiting.pop()
        each = distribution(need.name)
        assert need.specifier.contains(each.version, prereleases=True), need
        for extra in {"", *need.extras}:
            if (each.name, extra) not in found:
                found[each.name, extra] = each
                for more in map(Requirement, each.requires or ()):
                    if not more.marker or more.marker.evaluate({"extra": extra}):
                        waiting.append(more)
    return found.values()


def files_of(installed):
    return (line.partition(",")[0] for line in installed.read_text("RECORD").splitlines())


def requirements_of(repos):
    return repos["dq-space"].files["requirements.txt"].decode().splitlines()


@dataclass
class Machine:
    """A user's folder, with an empty Hub cache, the sample pair, and no host but the stand-in."""

    folder: Path
    environment: dict
    python: Path = Path(sys.executable)

    def run(self, *command, **variables):
        return subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=self.environment | variables,
            capture_output=True,
            text=True,
            check=False,
        )

    def succeed(self, *command, **variables):
        result = self.run(*command, **variables)
        assert result.returncode == 0, f"{command}\n{result.stdout}\n{result.stderr}"
        return result.stdout

    def dq(self, *arguments, **variables):
        return self.run(self.python, "-m", "dq", *arguments, **variables)

    def without_dq(self, requirements):
        """Moves to a new Python environment that has what `requirements` resolve to, and nothing
        else. The files are links to this one's, so that nothing is downloaded."""
        home = self.folder / ".elsewhere"
        venv.create(home, symlinks=True)
        (libraries,) = home.glob("lib/*/site-packages")
        for each in resolved([*requirements, "pip"]):
            for name in {file.partition("/")[0] for file in files_of(each)} - {"..", "__pycache__"}:
                if not (libraries / name).exists():
                    (libraries / name).symlink_to(each.locate_file(name))
        self.python = home / "bin" / "python"
        (home / "bin" / "pip").write_text(f'#!/bin/sh\nexec "{self.python}" -m pip "$@"\n')
        (home / "bin" / "pip").chmod(0o755)
        self.environment["PATH"] = f"{home / 'bin'}{os.pathsep}{self.environment['PATH']}"
        self.environment.pop("PYTHONPATH", None)
        assert (
            "not found: disaster-quantifier, pytest"
            in self.run("pip", "show", "disaster-quantifier", "pytest").stderr
        )
        return self


@contextmanager
def serving(machine, folder, *arguments):
    """Starts the app with the `arguments` to Python, and yields its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables = machine.environment | {"GRADIO_SERVER_PORT": str(port), "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        [machine.python, *arguments], cwd=folder, env=variables, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert any("Running on local URL" in line for line in server.stdout)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture(scope="session")
def hub():
    hub = Hub()
    yield hub
    hub.close()
    assert not hub.strays


@pytest.fixture(autouse=True)
def only_the_stand_in(hub, monkeypatch):
    """For this process, whose client read its settings on import. Gradio's client uses it too."""
    monkeypatch.setattr(constants, "ENDPOINT", hub.url)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)


@pytest.fixture(scope="session")
def new_machine(hub, sample_pair, tmp_path_factory):
    def new():
        folder = tmp_path_factory.mktemp("machine")
        for date, path in zip(("before", "after"), sample_pair, strict=True):
            shutil.copy(path, folder / f"{date}.png")
        foreign = ("HF_", "HUGGING", "ORT_", "DQ_MODELS", "DQ_DATA")
        environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(foreign)},
            **hub.environment(folder / ".hf"),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PIP_NO_INDEX": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards.
        }
        return Machine(folder, environment)

    return new


@pytest.fixture
def machine(new_machine):
    return new_machine()


@pytest.fixture(scope="session")
def published(new_machine):
    """The result of the command that put the six repos on the stand-in."""
    result = new_machine().run(
        sys.executable, CHECKOUT / "hub_upload.py", NAMESPACE, HF_TOKEN=TOKEN
    )
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture(scope="session")
def repos(hub, published):
    """The published repos, by name."""
    return {
        name.partition("/")[2]: repo
        for (_, name), repo in hub.repos.items()
        if name.startswith(f"{NAMESPACE}/")
    }
