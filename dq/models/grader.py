"""dq's own network: finds the buildings in *before* and grades them against *after*."""

from typing import ClassVar, cast

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from dq.grades import GRADES
from dq.models.network import Config, Network, Step
from dq.models.settings import HANDED_ON, PER_DATE, Calibration, Settings

_FIRST_OUTPUTS = {"outlines": 2, "grades": 8, "hidden": 16}
"""Every grader has these, and one whose `config.json` names no outputs has no others."""


class Grader(Network):
    """The `Network` that finds the buildings in *before* and grades them against *after*.

    One ResNet-18, cut at stride 16, on both dates. They must be aligned, at 0.5 m, with sides that
    are multiples of 16. Without a *before*, give it one whose every value is
    `dq.models.settings.NO_IMAGE`.

    Its logits are (N, channels, H / stride, W / stride); `config.json` gives the strides.

    - outlines: building, and a building's edge, which parts touching houses.
    - grades: no damage, minor, major and destroyed.
    - hidden: cloud, thick smoke or darkness, before and after.
    - flood: water that is there after, and was not before.
    - built, rubble: a standing building, and debris, before and after.
    - scale: for each date, the logarithm of its pixel size over the grader's own, and the logit
      of that guess's weight among all cells.
    - features: the encoder's of *after*, from which a user's grades are learned. No logits.
    - standing, in training only: the outlines of what stands in *after*.
    """

    name = "grader"
    dates = 2
    default_settings = Settings(
        format_version=2, gsd_m=0.5, window_px=1024, after_only=True, calibration=Calibration()
    )
    default_config: ClassVar[Config] = {
        "architecture": "dq-grader",
        "encoder": "resnet18.tv_in1k",
        "grades": [grade.key for grade in GRADES],
        "outputs": _FIRST_OUTPUTS
        | {"flood": 8, "built": 8, "rubble": 8, "scale": 16, "features": 16},
    }

    def build(self, imagenet: bool) -> nn.Module:
        outputs = self.config.get("outputs", _FIRST_OUTPUTS)
        return _Siamese(self.config["encoder"], list(outputs), imagenet)

    def _stages(self) -> tuple[Step, ...]:
        """Features pass between them with their channels last, as pixels do."""
        body = cast(_Siamese, self.body)

        def describe(before: Tensor) -> dict[str, Tensor]:
            first = body.describe(self._scaled(before))
            return first | {name: first[name].permute(0, 2, 3, 1) for name in HANDED_ON}

        def compare(after: Tensor, *features: Tensor) -> dict[str, Tensor]:
            return body.compare(self._scaled(after), *(x.permute(0, 3, 1, 2) for x in features))

        return describe, compare


def _conv(inputs: int, outputs: int, kernel: int = 3, dilation: int = 1) -> nn.Sequential:
    padding = dilation * (kernel // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=padding, dilation=dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _Context(nn.Module):
    """Widens the view at stride 16, for a tenth of the cost of ResNet's last stage."""

    def __init__(self, inputs: int, width: int = 128) -> None:
        super().__init__()
        self.reduce = _conv(inputs, width, 1)
        self.near = _conv(width, width)
        self.far = _conv(width, width, dilation=2)

    def forward(self, features: Tensor) -> Tensor:
        features = self.reduce(features)
        features = features + self.near(features)
        return torch.add(features, self.far(features))


class _Merge(nn.Module):
    """One step of a feature pyramid: coarse features join those of twice the resolution."""

    def __init__(self, coarse: int, fine: int, width: int) -> None:
        super().__init__()
        self.coarse = _conv(coarse, width, 1)
        self.fine = _conv(fine, width, 1)
        self.mix = _conv(width, width)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        raised = functional.interpolate(self.coarse(coarse), scale_factor=2.0, mode="nearest")
        mixed: Tensor = self.mix(raised + self.fine(fine))
        return mixed


def _head(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, width, 1), nn.Conv2d(width, outputs, 3, padding=1))


_Date = dict[str, Tensor]
"""One date's features by stride, those that find its buildings, and its own heads' logits."""


class _Siamese(nn.Module):
    def __init__(self, encoder: str, outputs: list[str], imagenet: bool) -> None:
        super().__init__()
        self.outputs = outputs
        self.encoder = timm.create_model(
            encoder, pretrained=imagenet, features_only=True, out_indices=(-4, -3, -2)
        )
        at_4, at_8, at_16 = self.encoder.feature_info.channels()  # type: ignore[operator, union-attr]
        self.outline_context = _Context(at_16)
        self.outline_8 = _Merge(128, at_8, 96)
        self.outline_4 = _Merge(96, at_4, 48)
        self.outline_head = nn.Sequential(nn.Conv2d(48, 8, 3, padding=1), nn.PixelShuffle(2))
        self.dropout = nn.Dropout2d(0.3)
        self.grade_context = _Context(3 * at_16)
        self.grade_8 = _Merge(128, 3 * at_8 + 2 * 96, 96)
        self.grade_head = nn.Conv2d(96, len(GRADES), 1)
        self.hidden_head = _head(at_16, 32, 1)
        if "flood" in outputs:
            self.flood_8 = _Merge(128, 2 * at_8, 32)
            self.flood_head = nn.Conv2d(32, 1, 1)
        if "built" in outputs:
            self.built_head = nn.Conv2d(96, 1, 1)
        if "rubble" in outputs:
            self.rubble_head = _head(96 + at_8, 48, 1)
        if "scale" in outputs:
            self.scale_head = _head(at_16, 96, 2)

    def forward(self, before: Tensor, after: Tensor) -> dict[str, Tensor]:
        if self.training:
            # One batch, so that batch norm learns statistics that hold for both dates.
            both = self._describe(torch.cat([before, after]))
            first, second = ({k: v.chunk(2)[date] for k, v in both.items()} for date in (0, 1))
            outlines, standing = self._outline(both).chunk(2)
            logits = self._compare(first, second) | _on_both_dates(first, second)
            return {"outlines": outlines, **logits, "standing": standing}
        first = self.describe(before)
        second = self.compare(after, *(first[name] for name in HANDED_ON))
        logits = first | second | _on_both_dates(first, second)
        return {name: logits[name] for name in self.outputs}

    def in_stages(self, before: Tensor, after: Tensor) -> _Date:
        """In place of `forward`, for export: each stage's outputs, under its number."""
        first = self.describe(before)
        stages = first, self.compare(after, *(first[name] for name in HANDED_ON))
        return {f"{n}/{k}": v for n, stage in enumerate(stages) for k, v in stage.items()}

    def describe(self, before: Tensor) -> _Date:
        """The first stage: all that *before* alone tells."""
        date = self._describe(before)
        return {"outlines": self._outline(date)} | {k: v for k, v in date.items() if k != "at_4"}

    def compare(self, after: Tensor, *features: Tensor) -> _Date:
        """The second stage, which may be given any part of the first's ground."""
        date = self._describe(after)
        logits = self._compare(dict(zip(HANDED_ON, features, strict=True)), date)
        logits |= {name: date[name] for name in PER_DATE if name in date}
        return logits | ({"features": date["at_16"]} if "features" in self.outputs else {})

    def _describe(self, image: Tensor) -> _Date:
        at_4, at_8, at_16 = self.encoder(image)
        roofs = self.outline_8(self.outline_context(at_16), at_8)
        date = {"at_4": at_4, "at_8": at_8, "at_16": at_16, "roofs": roofs}
        inputs = {"hidden": [at_16], "built": [roofs], "rubble": [roofs, at_8], "scale": [at_16]}
        for name, parts in inputs.items():
            if name in self.outputs:
                features = torch.cat(parts, dim=1) if len(parts) > 1 else parts[0]
                date[name] = self.get_submodule(f"{name}_head")(features)
        return date

    def _outline(self, date: _Date) -> Tensor:
        outlines: Tensor = self.outline_head(self.outline_4(date["roofs"], date["at_4"]))
        return outlines

    def _compare(self, first: _Date, second: _Date) -> dict[str, Tensor]:
        def both(name: str) -> list[Tensor]:
            return [first[name], second[name]]

        def change(name: str) -> Tensor:
            """How much a feature changed carries over to new events better than what it shows."""
            return (first[name] - second[name]).abs()

        coarse = torch.cat([*both("at_16"), change("at_16")], dim=1)
        fine = torch.cat([*both("at_8"), *both("roofs"), change("at_8")], dim=1)
        context = self.grade_context(self.dropout(coarse))
        logits = {"grades": self.grade_head(self.grade_8(context, self.dropout(fine)))}
        if "flood" in self.outputs:
            logits["flood"] = self.flood_head(self.flood_8(context, torch.cat(both("at_8"), dim=1)))
        return logits


def _on_both_dates(first: _Date, second: _Date) -> _Date:
    return {name: torch.cat([first[name], second[name]], 1) for name in PER_DATE if name in first}
