"""Finds a model's folder: shipped in the package, on disk, or on the Hub."""

import hashlib
import json
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Literal, get_args

from dq.errors import ModelError
from dq.models.download import download
from dq.staging import recover

NetworkName = Literal["screener", "segmenter", "grader"]
ModelName = Literal[NetworkName, "loss"]
MODEL_NAMES: tuple[ModelName, ...] = get_args(ModelName)
SHIPPED = Path(__file__).parents[1] / "weights"
EVALUATION_FILE = "evaluation.json"
CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
SETTINGS_FILE = "dq.json"
RANGES_FILE = "activation_ranges.json"
PINS_FILE = "pins.json"
ONNX_FOLDER = "onnx"
GRAPHS = "*_quantized.onnx"  # A network in several parts has a file for each.
MANIFEST_FILE = "manifest.json"
# Nothing else is fetched, so no pickle ever is.
MODEL_FILES = ["*.json", "*.safetensors", f"{ONNX_FOLDER}/*.json", f"{ONNX_FOLDER}/{GRAPHS}"]
HUB_NAME = r"\w[\w.-]*"

Location = str | os.PathLike[str]


def repo_name(name: ModelName) -> str:
    """The name of a model's folder, and of its Hub repo."""
    return f"dq-{name}"


def onnx_files(name: NetworkName) -> list[str]:
    """One graph for each stage, in order."""
    stems = ("before_model", "after_model") if name == "grader" else ("model",)
    return [f"{stem}_quantized.onnx" for stem in stems]


def locate(name: ModelName, models: Location | None = None, revision: str | None = None) -> Path:
    """The folder of one model.

    `models`, or else `DQ_MODELS`, is a folder of `dq-*` folders or a Hub namespace. A folder may
    hold only some of the four, as after `dq fit` or `dq train`; the shipped ones fill the gaps.
    """
    models = models or os.environ.get("DQ_MODELS") or SHIPPED
    root = Path(models)
    if not root.is_dir():
        if not re.fullmatch(HUB_NAME, str(models)):
            raise ModelError(
                f"{models} is neither a folder nor a Hub namespace. Name a folder of dq-* folders, "
                "or the user or organisation that published them."
            )
        return fetch(f"{models}/{repo_name(name)}", revision)
    _refuse_revision(root, revision)
    if root == SHIPPED:
        return _shipped(name)
    recover(root)
    if not any((root / repo_name(other)).is_dir() for other in MODEL_NAMES):
        expected = ", ".join(map(repo_name, MODEL_NAMES))
        raise ModelError(f"{root} holds no model. Name a folder that has any of {expected} in it.")
    own = root / repo_name(name)
    return fetch(own) if own.is_dir() else _shipped(name)


def _shipped(name: ModelName) -> Path:
    """The model that this copy of dq came with. The Space's copy has pins in place of weights."""
    if not (SHIPPED / PINS_FILE).exists():
        return SHIPPED / repo_name(name)
    pin = json.loads((SHIPPED / PINS_FILE).read_bytes())[name]
    return fetch(pin["repo"], pin["revision"])


def fetch(source: Location, revision: str | None = None) -> Path:
    """A model's own folder as it is, or the Hub repo `owner/name` through the Hub's cache."""
    if Path(source).is_dir():
        _refuse_revision(Path(source), revision)
        recover(Path(source))
        return Path(source)
    if not re.fullmatch(f"{HUB_NAME}/{HUB_NAME}", str(source)):
        raise ModelError(f"{source} is neither a model folder nor a Hub repo (owner/name).")
    return download(str(source), revision, patterns=MODEL_FILES)


def _refuse_revision(folder: Path, revision: str | None) -> None:
    if revision:
        raise ModelError(
            f"{folder} is a folder, so it has no revision {revision}. Name the models on the Hub, "
            "or leave the revision out."
        )


def fingerprint(folder: Path) -> str:
    """A short hash of a model's weights and settings: its revision, wherever it came from."""
    return hash_with(folder, SETTINGS_FILE, RANGES_FILE)


def hash_with(folder: Path, *names: str) -> str:
    """A short hash of a model's config and weights, followed by the small files of `names`."""
    stats = ((path.resolve(), path.stat()) for path in _present(folder, CONFIG_FILE, WEIGHTS_FILE))
    digest = _hash(tuple((p, s.st_ino, s.st_ctime_ns, s.st_size) for p, s in stats)).copy()
    for path in _present(folder, *names):
        digest.update(_content(path))
    return digest.hexdigest()[:12]


@lru_cache(32)
def _hash(files: tuple[tuple[Path, int, int, int], ...]) -> "hashlib._Hash":
    """Keyed by each file's state too, so that a call reads no weights that it has read before."""
    digest = hashlib.sha256()
    for path, *_ in files:
        digest.update(_content(path))
    return digest


def _present(folder: Path, *names: str) -> list[Path]:
    return [folder / name for name in names if (folder / name).exists()]


def _content(path: Path) -> bytes:
    """Git and Python may end lines with CRLF on Windows. A file in the Hub's cache has no suffix
    once resolved, but only the weights hold a zero byte."""
    content = path.read_bytes()
    return content if b"\0" in content else content.replace(b"\r\n", b"\n")
