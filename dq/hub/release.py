"""The six repos, built from a checkout of the project."""

import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from huggingface_hub.constants import REPOCARD_NAME

from dq.errors import InputError
from dq.hub import dataset
from dq.loss import LossModel
from dq.models.store import (
    HUB_NAME,
    MODEL_FILES,
    MODEL_NAMES,
    PINS_FILE,
    SHIPPED,
    ModelName,
    locate,
    repo_name,
)

if TYPE_CHECKING:
    from dq.hub.cards import Cards

DATASET, SPACE = "dq-events", "dq-space"


@dataclass(frozen=True)
class Repo:
    name: str
    kind: Literal["model", "dataset", "space"]
    files: Mapping[str, bytes]

    @property
    def size(self) -> str:
        return f"{len(self.files)} files, {sum(map(len, self.files.values())) / 1e6:.1f} MB"


@dataclass(frozen=True)
class Release:
    namespace: str
    checkout: Path

    def __post_init__(self) -> None:
        if not re.fullmatch(HUB_NAME, self.namespace):
            raise InputError(
                f"{self.namespace!r} is no Hub namespace. Give the name of a user or an "
                "organisation alone, without a slash."
            )

    def repo_id(self, name: str) -> str:
        return f"{self.namespace}/{name}"

    def models(self) -> dict[ModelName, Repo]:
        return {name: self._model(name) for name in MODEL_NAMES}

    def dataset(self) -> Repo:
        configs = dataset.configs(LossModel.from_pretrained(locate("loss", SHIPPED)))
        files = {f"{name}/train.parquet": config.parquet() for name, config in configs.items()}
        files[REPOCARD_NAME] = self._cards.text(DATASET, **configs)
        return Repo(DATASET, "dataset", files)

    def space(self, revisions: Mapping[ModelName, str]) -> Repo:
        """dq's code, which pip can install, with the models' `revisions` in place of weights."""
        root = self.checkout
        project = (root / "pyproject.toml").read_text(encoding="utf-8")
        needs = (root / "requirements.txt").read_text(encoding="utf-8")
        kinds = ["*.py", *tomllib.loads(project)["tool"]["setuptools"]["package-data"]["*"]]
        package = (path.relative_to(root) for kind in kinds for path in root.glob(f"dq/**/{kind}"))
        files = {
            name: (root / name).read_bytes()
            for name in ("app.py", "LICENSE", *map(Path.as_posix, package))
            if not name.startswith(("dq/hub/", "dq/weights/dq-")) and "/." not in name
        }
        pins = {
            n: {"repo": self.repo_id(repo_name(n)), "revision": r} for n, r in revisions.items()
        }
        files |= {
            f"dq/weights/{PINS_FILE}": (json.dumps(pins, indent=2) + "\n").encode(),
            # The Space gets exact versions, and those who install dq from it get the floors.
            "requirements.txt": _pinned(needs).encode(),
            "pyproject.toml": project.encode(),
            REPOCARD_NAME: self._cards.text(SPACE, gradio=_installed("gradio")),
        }
        return Repo(SPACE, "space", files)

    def _model(self, name: ModelName) -> Repo:
        folder = locate(name, SHIPPED)
        paths = (path for kind in MODEL_FILES for path in folder.glob(kind))
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        files["LICENSE"] = (SHIPPED / "LICENSE").read_bytes()
        return Repo(repo_name(name), "model", {**files, **self._cards.model(name, folder)})

    @cached_property
    def _cards(self) -> "Cards":
        from dq.hub.cards import Cards  # It loads torch, which a missing token need not wait for.

        return Cards(self.checkout / "model_cards", self.namespace)


def _installed(distribution: str) -> str:
    """Its version here, without a local part such as `+cpu`, which PyPI does not have."""
    return version(distribution).partition("+")[0]


def _pinned(requirements: str) -> str:
    """ZeroGPU's builder caps torch, and fails on a pin above its cap. So torch keeps its floor,
    as does torchvision, whose every release asks for its own torch."""
    lines = re.findall(r"^([\w.-]+)(\[.*?\])?(\S*)", requirements, re.MULTILINE)
    return "".join(
        f"{name}{extras}{floor if name.startswith('torch') else f'=={_installed(name)}'}\n"
        for name, extras, floor in lines
    )
