"""Runs the networks: at 8 bits on the processor, or in PyTorch on a GPU."""

import os
import platform
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from dq.errors import InputError, ModelError
from dq.models import onnx_folder
from dq.models.extra import has_full, needing_full
from dq.models.settings import Calibration, Settings
from dq.models.store import (
    ONNX_FOLDER,
    RANGES_FILE,
    SHIPPED,
    Location,
    NetworkName,
    fingerprint,
    hash_with,
    locate,
    onnx_files,
    repo_name,
)

if TYPE_CHECKING:
    from dq.models.network import Network

Precision = Literal["auto", "int8", "float32"]
"""`auto` is int8, but float32 for a model without activation ranges, and on a GPU with the extra
`full`."""
Logits = dict[str, NDArray[np.float32]]
Stage = Callable[..., Logits]
_APPLE = ("Darwin", "arm64")
# Raise it when `quantizing` builds other graphs from the same folder. Then write the shipped ones
# again, with `dq quantize dq/weights`.
_EXPORT_VERSION = 5
_LOADING = threading.Lock()  # Or two threads would each load a network, or derive it at once.


@dataclass(frozen=True)
class Runner:
    """One network, called with a batch of RGB pixels. It loads on first use."""

    name: NetworkName
    folder: Path
    precision: Literal["int8", "float32"]
    settings: Settings = field(compare=False)
    revision: str

    @classmethod
    def open(cls, name: NetworkName, folder: Path, precision: Precision = "auto") -> Self:
        if precision not in get_args(Precision):
            raise InputError(f"{precision!r} is no precision. Give auto, int8 or float32.")
        if precision == "auto":
            precision = "int8" if (folder / RANGES_FILE).exists() and not _has_gpu() else "float32"
        return cls(name, folder, precision, Settings.read(folder), fingerprint(folder))

    def __call__(self, images: NDArray[np.uint8]) -> Logits:
        return self.load()[0](images)

    def load(self) -> list[Stage]:
        """The grader has two stages. The first takes *before*, and the second takes *after* and
        the features that the first has `HANDED_ON`."""
        what = f"Running {self.folder} at float32"
        if self.precision == "int8":
            what = f"{self.folder / ONNX_FOLDER} is missing, damaged or out of date. Deriving it"
        with _LOADING, needing_full(what):
            return _load(self)


@dataclass(frozen=True)
class Networks:
    screener: Runner
    segmenter: Runner
    grader: Runner

    @classmethod
    def open(
        cls,
        models: Location | None = None,
        revision: str | None = None,
        precision: Precision = "auto",
    ) -> Self:
        names = get_args(NetworkName)
        return cls(*(Runner.open(n, locate(n, models, revision), precision) for n in names))

    @property
    def all(self) -> tuple[Runner, ...]:
        return self.screener, self.segmenter, self.grader

    @property
    def precision(self) -> str:
        return " and ".join(sorted({runner.precision for runner in self.all}))

    @property
    def calibration(self) -> Calibration:
        return self.grader.settings.calibration or Calibration()

    def calibrated(self, calibration: Calibration) -> Self:
        settings = self.grader.settings.model_copy(update={"calibration": calibration})
        return replace(self, grader=replace(self.grader, settings=settings))


def network_class(name: NetworkName) -> type["Network"]:
    """Imports only what this network needs: the segmenter's library alone takes seconds."""
    network: type[Network] = getattr(import_module(f"dq.models.{name}"), name.capitalize())
    return network


@cache
def _has_gpu() -> bool:
    """Asks torch, whose import takes seconds, only where a GPU is plausible."""
    plausible = shutil.which("nvidia-smi") or (platform.system(), platform.machine()) == _APPLE
    if not (plausible and has_full()):
        return False
    from dq.models.network import best_device

    return best_device().type != "cpu"


@cache
def _load(runner: Runner) -> list[Stage]:
    if runner.precision == "float32":
        from dq.models.network import best_device, stages

        return stages(network_class(runner.name).from_pretrained(runner.folder).on(best_device()))
    folder = prepared(runner)
    return [load_onnx(folder / name) for name in onnx_files(runner.name)]


def load_onnx(path: Path) -> Stage:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Threads that spin while they wait would take the cores from the steps that run meanwhile.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.enable_mem_pattern = False  # It would keep a plan for every size of input.
    _share_memory()
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    slots = [slot.name for slot in session.get_inputs()]
    names = [output.name for output in session.get_outputs()]
    return lambda *images: dict(
        zip(names, session.run(None, dict(zip(slots, images, strict=True))), strict=True)
    )


@cache
def _share_memory() -> None:
    """One pool for all networks, or each would keep as much as it ever needed."""
    import onnxruntime as ort

    where = "Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT
    ort.create_and_register_allocator(ort.OrtMemoryInfo(*where), ort.OrtArenaCfg({}))


def cache_folder() -> Path:
    return Path(os.environ.get("DQ_CACHE") or user_cache_path("dq"))


def prepared(runner: Runner) -> Path:
    """The folder of the 8-bit form: the model's own, the shipped one if that is of the same
    weights, or else one in the cache, which is derived the first time."""
    origin = _origin(runner)
    key = f"{runner.name}-{origin.weights}-{origin.window_px}-{origin.export_version}"
    cached = cache_folder() / key
    shipped = SHIPPED / repo_name(runner.name)
    for folder in (runner.folder / ONNX_FOLDER, shipped / ONNX_FOLDER, cached):
        if onnx_folder.holds(folder, origin):
            return folder
    try:
        quantize(runner, cached)
    except OSError as error:
        raise ModelError(
            f"Cannot write to the cache {cache_folder()} ({error.strerror}). "
            "Name another in DQ_CACHE."
        ) from error
    return cached


def quantize(runner: Runner, folder: Path) -> None:
    """Derives the 8-bit form from the safetensors, and writes it in `folder`."""
    from dq.models.quantizing import write_onnx

    network = network_class(runner.name).from_pretrained(runner.folder)
    with onnx_folder.writing(folder, _origin(runner)) as scratch:
        write_onnx(network, runner.folder, *(scratch / name for name in onnx_files(runner.name)))


def _origin(runner: Runner) -> onnx_folder.Origin:
    return onnx_folder.Origin(
        weights=hash_with(runner.folder, RANGES_FILE),
        window_px=runner.settings.window_px,
        export_version=_EXPORT_VERSION,
    )
