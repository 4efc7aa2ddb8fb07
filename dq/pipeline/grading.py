"""The grader's view of one window."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from dq.buildings.separation import Ids, separate
from dq.buildings.tallies import FEATURE_STRIDE, LAYER_STRIDE, Evidence
from dq.buildings.tracing import pixels_of
from dq.grades import GRADES
from dq.imagery.image import Image
from dq.imagery.windows import Box
from dq.models.runtime import Logits, Runner
from dq.models.settings import Calibration
from dq.pipeline.comparing import STRIDE, Cells, any_in_cells, compare, describe, padded
from dq.pipeline.flood import new_water
from dq.pipeline.visibility import dark, smoke

_HIDDEN_ABOVE = -1.0  # A logit. To grade through cloud is worse than to leave a roof out.
_RUBBLE_ABOVE = -0.4  # A logit. No less can count as restored; see `Maps.totals`.
_RING_CELLS = 4  # How far around a building its ground counts, as a standard deviation.
Layer = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Maps:
    """The grader's logits for a window; see `Grader`."""

    logits: Logits
    before: Image | None
    after: Image

    @classmethod
    def of(cls, grader: Runner, image: Image) -> "Maps":
        """Of one image, as if nothing had changed."""
        first = describe(grader, image.pixels)
        return cls(compare(grader, first, image.pixels, image.pixels), image, image)

    def near_buildings(self, calibration: Calibration) -> Cells:
        """Where *before* may show a building or its ruin. The first stage's logits suffice."""
        shape = self.logits["hidden"].shape[1:]
        cells = any_in_cells(
            self.logits["outlines"][0] > _logit(calibration.building_threshold), shape
        )
        if "rubble" in self.logits:
            cells |= any_in_cells(self.logits["rubble"][0] > _RUBBLE_ABOVE, shape)
        return cells

    def with_new_buildings(self, cells: Cells | None) -> Cells | None:
        if cells is None or "built" not in self.logits:
            return cells
        return cells | any_in_cells(self.logits["built"][1] > 0, cells.shape)

    def buildings(self, calibration: Calibration) -> Ids:
        """A patch whose mean chance is nearer the threshold than 1 is a rock, a car or a yard."""
        (building, edge), threshold = self.logits["outlines"], calibration.building_threshold
        built = self._above(building, _logit(threshold)) & self._clear(0)
        ids = separate(built, self._above(edge, _logit(calibration.edge_threshold)))
        rows, columns = pixels_of(built)
        owners, stride = ids[rows, columns], self._stride(building)
        chances = _chance(building[rows // stride, columns // stride])
        doubtful = (np.bincount(owners, chances - (1 + threshold) / 2) < 0)[owners]
        ids[rows[doubtful], columns[doubtful]] = 0
        return ids

    def evidence(self, inner: Box) -> Evidence:
        """`inner` is the core, counted from the window's corner.

        What lies around a building is smeared over it, so that its own pixels tell of its ring.
        """
        weights = np.exp(self.logits["grades"] - self.logits["grades"].max(axis=0))
        layers = dict(zip((g.key for g in GRADES), weights / weights.sum(axis=0), strict=True))
        if "rubble" in self.logits:
            old, new = _chance(self.logits["rubble"])
            new = new * (1 - old) if self.before else new
            layers["debris"] = cv2.dilate(new, np.ones((3, 3), np.uint8))
        if self._water is not None:
            ground = np.maximum(1 - _chance(self.logits["built"].max(axis=0)), self._water)
            for name, layer in (("water", self._water), ("ground", ground)):
                layers[name] = cv2.GaussianBlur(layer, (0, 0), _RING_CELLS)
        core = np.s_[inner.top // LAYER_STRIDE :, inner.left // LAYER_STRIDE :]
        layers = {name: self._at(layer, LAYER_STRIDE)[core] for name, layer in layers.items()}
        if (features := self.logits.get("features")) is not None:
            features = features[:, inner.top // FEATURE_STRIDE :, inner.left // FEATURE_STRIDE :]
        seen = (
            self._clear(0) & self._clear(1) & ~self._above(self._obscured.astype(np.float32), 0.5)
        )
        return Evidence(seen[inner.slices], layers, features)

    def water(self) -> NDArray[np.bool_] | None:
        """Ground that is newly under water. One date cannot tell that from a lake."""
        return None if self._water is None else self._above(self._water, 0.5)

    def totals(self, inner: Box, seen: NDArray[np.bool_]) -> dict[str, float]:
        """Sums over the seen part of the core, which add up to what is known of the whole scene.

        Pixels of building are `standing` after, newly `built`, `restored` from rubble, or
        `ruined`. `scale` over `scale_weight` is the guess at the scale; see `Grader`.
        """
        if "scale" not in self.logits:
            return {}
        (stood, stands), (old, new) = self.logits["built"] > 0, _chance(self.logits["rubble"])
        guess, weight = self.logits["scale"][:2] if self.before else self.logits["scale"][2:]
        layers = {"scale": guess * np.exp(weight), "scale_weight": np.exp(weight)}
        if self.before:
            layers["standing"], layers["built"] = stands, stands & ~stood
            layers["ruined"] = stood & ~stands & (new - old > 0.4)
            layers["restored"] = layers["built"] & (old - new > 0.4)
        totals = {}
        for name, layer in layers.items():
            step = self._stride(layer)
            counted = seen[::step, ::step]
            part = layer[inner.top // step :, inner.left // step :][: len(counted)]
            totals[name] = step**2 * float(part[:, : counted.shape[1]].sum(where=counted))
        return totals

    @cached_property
    def _water(self) -> Layer | None:
        if "flood" not in self.logits or not self.before:
            return None
        flood = self.logits["flood"][0]
        roofs, cloud = self.logits["outlines"][0], self.logits["hidden"].max(axis=0)
        covered = self._obscured | (self._at(roofs, self._stride(flood)) > 0)
        covered |= self._at(cloud, self._stride(flood)) > _HIDDEN_ABOVE
        return new_water(_chance(flood), covered, padded(self.before.pixels))

    @cached_property
    def _obscured(self) -> NDArray[np.bool_]:
        images = filled(self.before, self.after) if self.before else [self.after.pixels]
        dates = list(map(padded, images))
        cells = dark(dates)
        if "built" in self.logits:
            cells |= smoke(dates, self.logits["built"][-len(dates) :].min(axis=0) > 0)
        return cells

    def _clear(self, date: int) -> NDArray[np.bool_]:
        if (image := (self.before, self.after)[date]) is None:
            return self.after.valid
        return image.valid & ~self._above(self.logits["hidden"][date], _HIDDEN_ABOVE)

    def _stride(self, layer: Layer) -> int:
        return int(math.ceil(len(self.after.valid) / STRIDE) * STRIDE // len(layer))

    def _at(self, layer: Layer, stride: int) -> Layer:
        zoom = self._stride(layer) / stride
        return np.asarray(cv2.resize(layer, None, fx=zoom, fy=zoom), np.float32)

    def _above(self, layer: Layer, bar: float) -> NDArray[np.bool_]:
        height, width = self.after.valid.shape
        if layer.max() <= bar:
            return np.zeros((height, width), bool)
        return self._at(layer, 1)[:height, :width] > bar


def _chance(logits: Layer) -> Layer:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


def _logit(chance: float) -> float:
    return math.log(chance / (1 - chance))


def filled(before: Image, after: Image) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Each date's gaps show the other's pixels: black beside a roof would look like a change."""
    return before.over(after.pixels), after.over(before.pixels)
