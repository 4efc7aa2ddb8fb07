"""Synthetic collapse, drawn over standing buildings.

The dense towns in the training data are almost undamaged, so without this a grader learns that
such towns do not fall.
"""

from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dq.datasets.augment import Floats, Pixels, blurred, displace, noise
from dq.datasets.chips import RUIN_GSD_M, read_chip
from dq.datasets.tiles import XBD_GSD_M, Tile, read_labels, read_pixels
from dq.grades import Grade

_SAMPLE_PX = 24
_SMALLEST_ROOF_PX = 60


class _Fate(IntEnum):
    REPAINTED = 1  # So that a mere seam is no sign of damage.
    HOLED = 2
    HEAP = 3
    PANCAKE = 4  # Concrete floors fall under a roof that stays whole, and the debris lies around.
    GONE = 5  # Swept away or cleared.


_SHARES = np.array([0.24, 0.12, 0.32, 0.22, 0.1])
_GRADES = np.array([0, Grade.NO_DAMAGE, Grade.MAJOR, *[Grade.DESTROYED] * 3], np.uint8)


class Collapse:
    """Takes its textures from the destroyed buildings of `tiles`, and from crops of `ruins`."""

    def __init__(self, tiles: Sequence[Tile], ruins: Sequence[Path] = ()) -> None:
        size = (_SAMPLE_PX, _SAMPLE_PX)
        found = [
            (tile.event, cv2.getRectSubPix(read_pixels(tile.after), size, tuple(centre)))
            for tile in tiles
            if tile.after
            for labels in [read_labels(tile)]
            for centre in labels.centres_px[labels.building_grades == Grade.DESTROYED]
            for around in [cv2.getRectSubPix(labels.grades, size, tuple(centre))]
            if np.mean(around == Grade.DESTROYED) > 0.6
        ]
        for path in ruins:
            zoom = RUIN_GSD_M / XBD_GSD_M
            small = cv2.resize(read_chip(path), None, None, zoom, zoom, cv2.INTER_AREA)
            found.append(("ruins", cv2.getRectSubPix(small, size, (len(small) / 2,) * 2)))
        # A smooth sample is open ground or water, and no rubble.
        found = [each for each in found if np.std(each[1] - blurred(each[1], 3)) > 6]
        counts = Counter(event for event, _ in found)
        self._samples = [np.asarray(sample, np.uint8) for _, sample in found]
        self._weights = np.array([counts[event] ** -0.7 for event, _ in found])

    def strike(
        self, after: Pixels, grades: NDArray[np.uint8], edges: NDArray[np.uint8], rng: Generator
    ) -> tuple[Pixels, NDArray[np.uint8], NDArray[np.bool_]]:
        """A square crop with some undamaged buildings ruined, its new grades, and its rubble."""
        standing, side = grades == Grade.NO_DAMAGE, len(after)
        count, ids = cv2.connectedComponents((standing & (edges == 0)).view(np.uint8), None, 4)
        roofs = 1 + np.flatnonzero(
            np.bincount(np.asarray(ids, np.intp).ravel())[1:] > _SMALLEST_ROOF_PX
        )
        if not len(roofs) or not self._samples:
            return after, grades, np.zeros(grades.shape, bool)
        chosen = rng.permutation(roofs)[: 1 + rng.binomial(len(roofs) - 1, rng.uniform(0, 0.6))]
        by_roof = np.zeros(count, np.uint8)
        by_roof[chosen] = rng.choice(list(_Fate), len(chosen), p=_SHARES)
        fates = cv2.dilate(by_roof[np.asarray(ids, np.int32)], np.ones((3, 3), np.uint8))
        spared = standing & (fates <= _Fate.REPAINTED)

        pixels = after.astype(np.float32)

        def paint(
            where: NDArray[np.bool_], colours: NDArray[Any], softness_px: float = 1.1
        ) -> None:
            pixels[:] += blurred(where, softness_px)[..., None] * (colours - pixels)

        tint = np.exp(rng.normal(0, 0.3) + rng.normal(0, 0.07, 3)).astype(np.float32)
        paint(fates == _Fate.REPAINTED, pixels * tint)
        if (gone := fates == _Fate.GONE).any():
            paint((blurred(gone, 2.5) > 0.1) & ~spared, _ground(after, grades == 0, rng), 1.5)

        slabs = fates == _Fate.PANCAKE
        fallen = (fates == _Fate.HEAP) | slabs
        holes = (fates == _Fate.HOLED) & (noise(side, int(rng.integers(8, 24)), rng) > 0)
        heap = holes
        if (fallen | holes).any():
            lean = np.broadcast_to(rng.normal(0, 2.5, 2).astype(np.float32), (side, side, 2))
            depth = displace(blurred(fallen, rng.uniform(2.5, 6)), lean)
            spill = depth * (1 + 0.5 * noise(side, 7, rng)) > rng.uniform(0.06, 0.35)
            heap = holes | fallen | (spill & ~spared)
            debris = self._debris(after, after[fallen | holes].mean(axis=0), rng)
            dust = blurred(heap, 5)[..., None] * rng.uniform(0, 0.6) * ~spared[..., None]
            pixels += dust * (debris.mean(axis=(0, 1)) - pixels)
            paint(heap, debris)
            moves = _shards(side, int(rng.integers(14, 60)), int(rng.integers(2, 7)), rng)
            whole = blurred(slabs, 2) + 0.15 * noise(side, 8, rng) > rng.uniform(0.6, 0.9)
            slabs = (displace(whole.view(np.uint8), moves, cv2.INTER_NEAREST) > 0) & ~spared
            tilted = displace(after, moves) * (1 + 0.025 * moves[..., :1])
            paint(slabs, tilted + rng.uniform(0, 0.35) * (debris - tilted), 0.7)
        struck = np.where(standing & (fates > 0), _GRADES[fates.astype(np.intp)], grades)
        return np.clip(pixels, 0, 255).astype(np.uint8), struck, heap

    def _debris(self, after: Pixels, local: NDArray[np.float64], rng: Generator) -> Floats:
        """Real rubble in the place's own colours and dust, at times mixed with its broken roofs."""
        side = len(after)
        sample = self._samples[
            rng.choice(len(self._samples), p=self._weights / self._weights.sum())
        ]
        texture = displace(sample, _shards(side, 14, 48, rng)).astype(np.float32)
        mean = texture.mean(axis=(0, 1))
        tone = mean + (local - mean) * rng.uniform(0.3, 1)
        concrete = rng.uniform(0.9, 1.6) * after.mean() * np.array([1.04, 1, 0.93])
        tone += (np.minimum(concrete, 210) - tone) * rng.uniform(0, 1)
        detail = texture - mean
        detail += (detail.mean(axis=2, keepdims=True) - detail) * rng.uniform(0, 0.9)
        heap = detail * rng.uniform(0.06, 0.24) * tone.mean() / (detail.std() + 1) + tone
        if rng.random() < 0.55:  # Lumps in the sun, and their shadows.
            lumps = noise(side, 2, rng) + rng.uniform(0, 0.8) * noise(side, 5, rng)
            heap *= 1 + rng.uniform(0.05, 0.17) * lumps[..., None]
        if rng.random() < 0.4:
            broken = displace(after, _shards(side, int(rng.integers(3, 7)), 8, rng))
            heap += (blurred(broken, 0.8) - heap) * rng.uniform(0.3, 0.6)
        return blurred(heap, rng.uniform(0.4, 1.1))


def _ground(after: Pixels, ground: NDArray[np.bool_], rng: Generator) -> Floats:
    """The colours of the open ground nearby, with some grain."""
    weight = blurred(ground, 9)[..., None]
    colours = (blurred(after * ground[..., None], 9) + 0.01 * after.mean((0, 1))) / (weight + 0.01)
    grain = noise(len(after), 2, rng) + noise(len(after), 7, rng)
    return np.asarray(colours * rng.uniform(0.9, 1.3) + rng.uniform(2, 7) * grain[..., None])


def _shards(side: int, size_px: int, reach_px: int, rng: Generator) -> Floats:
    """Offsets that move ragged cells, each its own way."""
    cells = side // size_px + 1
    moves = rng.uniform(-reach_px, reach_px, (cells, cells, 2)).astype(np.float32)
    squares = moves.repeat(size_px, 0).repeat(size_px, 1)
    return displace(squares, noise(side, size_px, rng, 2) * (size_px / 3), cv2.INTER_NEAREST)
