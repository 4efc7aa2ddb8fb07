"""The paper's second network: which pixels of one image are intact buildings?"""

from typing import ClassVar

import segmentation_models_pytorch as smp
from torch import nn

from dq.models.network import Config, Network
from dq.models.settings import Settings


class Segmenter(Network):
    """The `Network` that marks the intact buildings of one image.

    PSPNet on the first block of each of ResNet-18's first two stages. Its logits are (N, 1, H, W).
    The pyramid pools over the whole input, so it is trained and run on windows of one size.
    """

    name = "segmenter"
    default_settings = Settings(format_version=1, gsd_m=1.0, window_px=144)
    default_config: ClassVar[Config] = {
        "_model_class": "PSPNet",
        "encoder_weights": None,  # With any other, smp would first download ImageNet's.
        "encoder_name": "tu-resnet18.tv_in1k",
        "encoder_depth": 3,
        "layers": [1, 1, 1, 1],  # Blocks in each stage: half of ResNet-18's.
        "pretrained_strict": False,  # ImageNet's weights for the other half are left out.
        "psp_out_channels": 64,
        "psp_dropout": 0.1,
        "classes": 1,
    }

    def build(self, imagenet: bool) -> nn.Module:
        arguments = self.config | {"encoder_weights": imagenet or None}
        body: nn.Module = smp.create_model(arguments.pop("_model_class"), **arguments)
        return body
