"""The paper's first network: does this coarse image show a disaster?"""

from typing import ClassVar

import timm
from torch import nn

from dq.models.network import IMAGENET_MEAN, IMAGENET_STD, Config, Network
from dq.models.settings import Settings

LABELS = ("disaster", "non-disaster")


class Screener(Network):
    """The `Network` that says whether a coarse image shows a disaster.

    ResNet-34 on one window of 256 m. Its logits are (N, 2): disaster, and none.
    """

    name = "screener"
    default_settings = Settings(format_version=1, gsd_m=1.6, window_px=160)
    default_config: ClassVar[Config] = {
        "architecture": "resnet34",
        "num_classes": len(LABELS),
        "num_features": 512,
        "label_names": LABELS,
        "pretrained_cfg": {
            "input_size": [3, default_settings.window_px, default_settings.window_px],
            "interpolation": "bilinear",
            "crop_pct": 1.0,
            "crop_mode": "squash",
            "mean": IMAGENET_MEAN,
            "std": IMAGENET_STD,
            "num_classes": len(LABELS),
            "first_conv": "conv1",
            "classifier": "fc",
        },
    }

    def build(self, imagenet: bool) -> nn.Module:
        name = self.config["architecture"] + ".tv_in1k" * imagenet
        return timm.create_model(name, pretrained=imagenet, num_classes=len(LABELS))
