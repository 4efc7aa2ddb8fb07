"""The contract that the three networks share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from dq.errors import ModelError
from dq.models.settings import Settings
from dq.models.store import CONFIG_FILE, WEIGHTS_FILE, Location, NetworkName, fetch, locate

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


Config = dict[str, Any]
"""`config.json`, as the network's own library reads it."""
Step = Callable[..., dict[str, Tensor]]


class Network(nn.Module, ABC):
    """What the three networks share. Each is a torch module, for research and fine-tuning.

    They need the extra `full`. Without it, `dq.Grader` and the others raise `ExtraError`.

    It takes batches of RGB pixels (N, H, W, 3; uint8), one per date, and returns logits. Only its
    `body` is stored, so that timm and smp find their own parameter names in the folder. Calling a
    class builds an untrained network, and `Network.from_pretrained` loads a trained one.

    Args:
        config: The contents of a `config.json`. By default, dq's own architecture.
        imagenet: Whether to download ImageNet's weights for the encoder.
    """

    name: ClassVar[NetworkName]
    dates: ClassVar[int] = 1
    default_config: ClassVar[Config] = {}
    default_settings: ClassVar[Settings]
    mean: Tensor
    std: Tensor

    def __init__(self, config: Config | None = None, imagenet: bool = False) -> None:
        super().__init__()
        self.config, self.settings = config or self.default_config, self.default_settings
        self.body = self.build(imagenet)
        for key, values in (("mean", IMAGENET_MEAN), ("std", IMAGENET_STD)):
            self.register_buffer(key, 255 * torch.tensor(values).view(1, 3, 1, 1), persistent=False)

    @abstractmethod
    def build(self, imagenet: bool) -> nn.Module:
        """Makes the bare torch module that `config` describes.

        Args:
            imagenet: Whether to download timm's ImageNet weights for its encoder.
        """

    def forward(self, *images: Tensor) -> dict[str, Tensor]:
        """Runs the network on tensors, and returns its logits by name.

        Args:
            *images: A batch (N, H, W, 3) of RGB values from 0 to 255 for each date: before and
                after for the grader, and one for the others.
        """
        return named(self.body(*map(self._scaled, images)))

    def _scaled(self, image: Tensor) -> Tensor:
        return (image.permute(0, 3, 1, 2).float() - self.mean) / self.std

    def _stages(self) -> tuple[Step, ...]:
        """The parts that the pipeline runs one by one."""
        return (self,)

    @torch.inference_mode()
    def _on_arrays(self, step: Step, *inputs: NDArray[Any]) -> dict[str, NDArray[np.float32]]:
        outputs = step(*(torch.tensor(array, device=self.mean.device) for array in inputs))
        return {name: output.float().contiguous().cpu().numpy() for name, output in outputs.items()}

    def logits(self, *images: NDArray[np.uint8]) -> dict[str, NDArray[np.float32]]:
        """Runs the network on NumPy arrays, on whichever device holds the weights.

        Args:
            *images: As for `Network.forward`, but arrays of uint8.

        Returns:
            An array of float32 for each output, by name. The only output of the screener and of the
            segmenter is "logits".

        Example:
            >>> grader = dq.Grader.from_pretrained()
            >>> outputs = grader.logits(town.before[None, :128, :128], town.after[None, :128, :128])
            >>> outputs["grades"].shape
            (1, 4, 16, 16)
        """
        return self._on_arrays(self, *images)

    def predict(self, *images: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
        """The first three of `Network.logits` at most, as a list. Every grader has those.

        Args:
            *images: As for `Network.logits`.
        """
        return list(self.logits(*images).values())[:3]

    def on(self, device: torch.device) -> Self:
        """Moves the weights, in the memory order that convolutions run fastest in. Returns itself.

        Args:
            device: The `torch.device` to move them to.
        """
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return self

    def blend(self, other: Self, share: float) -> None:
        """Moves the weights and the norms' statistics towards another network's, in place.

        Args:
            other: A network of the same architecture.
            share: How far to go, from 0 to 1.
        """
        for own, theirs in zip(
            self.state_dict().values(), other.state_dict().values(), strict=True
        ):
            if own.is_floating_point():
                own.lerp_(theirs, share)

    @classmethod
    def from_pretrained(cls, source: Location | None = None, revision: str | None = None) -> Self:
        """Loads a trained network, in evaluation mode. Call it on one of the three classes.

        Args:
            source: The model's own folder, or its Hub repo as `owner/name`. By default, the one
                that `assess` would use.
            revision: A branch, tag or commit of the Hub repo. By default the latest.

        Raises:
            ModelError: The model is missing, damaged or of a newer format.
        """
        folder = locate(cls.name, revision=revision) if source is None else fetch(source, revision)
        settings = Settings.read(folder)
        try:
            network = cls(json.loads((folder / CONFIG_FILE).read_bytes()))
        except (OSError, ValueError, LookupError, TypeError, RuntimeError) as error:
            raise ModelError(
                f"{folder / CONFIG_FILE} is missing, or describes no dq {cls.name}. "
                "Download or train it again."
            ) from error
        network.settings = settings
        try:
            network.body.load_state_dict(load_file(folder / WEIGHTS_FILE))
        except (OSError, RuntimeError, SafetensorError) as error:
            raise ModelError(
                f"{folder / WEIGHTS_FILE} is missing, damaged or not a dq {cls.name}. "
                "Download or train it again."
            ) from error
        return network.eval()

    def save_pretrained(self, folder: Location) -> None:
        """Writes the network in Hub layout, with the weights at half precision.

        Args:
            folder: It is made if need be. A model that is already in it is replaced.
        """
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        weights = {
            key: (value.half() if value.is_floating_point() else value).contiguous().cpu()
            for key, value in self.body.state_dict().items()
        }
        (folder / WEIGHTS_FILE).write_bytes(save(weights, metadata={"format": "pt"}))
        (folder / CONFIG_FILE).write_text(json.dumps(self.config, indent=2) + "\n")
        self.settings.write(folder)


def stages(network: Network) -> list[Callable[..., dict[str, NDArray[np.float32]]]]:
    """As `dq.models.runtime.Runner.load` gives them."""
    return [partial(network._on_arrays, step) for step in network._stages()]


def named(outputs: Tensor | dict[str, Tensor]) -> dict[str, Tensor]:
    """The only output of a library's network is called `logits`."""
    return outputs if isinstance(outputs, dict) else {"logits": outputs}


def best_device() -> torch.device:
    """CUDA or MPS when there is one, otherwise the processor."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
