"""Brings deep and float values to 8 bits, by the brightness of the ground alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

_BLOCK_PX = 8
_SMOOTH = 0.02  # Of its brightness: a block whose pixels vary by less.
_FAR = 6  # Times the spread of the ground's middle 70%. White roofs in a forest lie within it.
_PERCENTILES = 1, 10, 99
_USUAL = 35, 168  # Of 255: the medians of `dark` and `bright`, over xBD's training images.
# Ratios of two dates' `bright`: over 90% and about 99% of xBD's training pairs lie within them.
_SAME_SCALE, _CLOUDED = 1.3, 1.5
_STEPS = 1, 1 / 255, 256, 257  # What programs multiply an 8-bit picture by, to save it deeper.
_DARKEST = 6  # Clear of the black that marks padding.


@dataclass(frozen=True)
class Stretch:
    """One for all bands, which keeps the colours' balance."""

    gain: float
    offset: float = 0

    def __call__(self, bands: NDArray[Any]) -> NDArray[np.uint8]:
        """Zero in every band, and values far below the ground's, become black: they may be fill."""
        with np.errstate(over="ignore"):
            scaled = np.nan_to_num(bands.astype(np.float32) * self.gain + self.offset)
        imaged = bands.any(axis=0) & (scaled > -255).any(axis=0)
        darkest = _DARKEST if self.offset else 0
        return np.asarray(np.clip(scaled, darkest, 255).round().astype(np.uint8) * imaged)


@dataclass(frozen=True)
class Levels:
    """How bright an image's ground is, in its stored values."""

    dark: float
    dim: float
    bright: float
    peak: float
    """Of all that was imaged, ground or not."""
    step: float | None
    """What one of 255 levels is stored as, if the image is an 8-bit picture in any data type."""

    @classmethod
    def of(cls, samples: Sequence[NDArray[np.float32]]) -> Self | None:
        """Each sample is (bands, H, W), with NaN where nothing was imaged."""
        sample = _stacked(samples)
        pixels = _ground(sample)
        if not pixels.size:
            return None
        grey = pixels.mean(axis=0)
        kept = _without_extremes(grey)
        dark, dim, bright = np.percentile(grey[kept], _PERCENTILES).tolist()
        peak = np.nanpercentile(sample.mean(axis=0), 99.8)
        return cls(dark, dim, bright, float(peak), _step(pixels[:, kept]))

    def onto(self, dark: float, bright: float) -> Stretch:
        gain = (bright - dark) / (self.bright - self.dark or abs(self.bright) or 1)
        return Stretch(gain, dark - gain * self.dark)

    @property
    def stretch(self) -> Stretch:
        return Stretch(1 / self.step) if self.step else self.onto(*_USUAL)


def stretch_alike(first: Levels, second: Levels) -> tuple[Stretch, Stretch]:
    """Dates on one scale share a stretch, so that a burnt or flooded town keeps its change.

    Otherwise the shadows and the bright ground of one are matched to the other's.
    """
    if second.step and not first.step:
        return stretch_alike(second, first)[::-1]
    stretch = first.stretch
    if second.step:
        return stretch, second.stretch
    # Cloud spares the dim ground, and fire or water spares some white roof or road.
    if _agree(first.dim, second.dim):
        clouded = not first.step and first.bright > _CLOUDED * second.bright
        return (second.stretch if clouded else stretch,) * 2
    if _agree(first.bright, second.bright) or _agree(first.peak, second.peak):
        return stretch, stretch
    shown = (stretch.gain * level + stretch.offset for level in (first.dark, first.bright))
    return stretch, second.onto(*shown)


def _agree(one: float, other: float) -> bool:
    return one / _SAME_SCALE < other < one * _SAME_SCALE


def _stacked(samples: Sequence[NDArray[np.float32]]) -> NDArray[np.float32]:
    """One under the other, in whole blocks, so that a tile of cloud is judged by the rest."""
    sizes = -(-np.array([sample.shape[1:] for sample in samples], int) // _BLOCK_PX) * _BLOCK_PX
    stack = np.full((3, sizes[:, 0].sum(), sizes[:, 1].max()), np.nan, np.float32)
    for sample, top in zip(samples, sizes[:, 0].cumsum() - sizes[:, 0], strict=True):
        stack[:, top : top + sample.shape[1], : sample.shape[2]] = sample
    return stack


def _ground(sample: NDArray[np.float32]) -> NDArray[np.float32]:
    """The (bands, N) pixels that are not fill, calm water, cloud or snow."""
    grey = sample.mean(axis=0)
    rows, columns = (side // _BLOCK_PX for side in grey.shape)
    blocks = grey.reshape(rows, _BLOCK_PX, columns, _BLOCK_PX).swapaxes(1, 2)
    ranked = np.sort(blocks.reshape(rows, columns, _BLOCK_PX**2))
    dark, bright = ranked[..., _BLOCK_PX], ranked[..., -1 - _BLOCK_PX]
    clear = (bright - dark > _SMOOTH * np.abs(dark)) & np.isfinite(ranked[..., -1])
    if clear.any():
        # Ground has shadows. A cloud, even its thin rim, lifts a block's dark pixels too.
        lifted = dark > 2 * np.percentile(bright[clear], 75) - np.percentile(dark[clear], 25)
        clear &= cv2.dilate(lifted.view(np.uint8), np.ones((3, 3), np.uint8)) == 0
    kept = clear.repeat(_BLOCK_PX, 0).repeat(_BLOCK_PX, 1) if clear.any() else np.isfinite(grey)
    return sample[:, kept]


def _without_extremes(grey: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Glint and specks of fill: what is clipped at either end, or lies far from the rest."""
    kept = unclipped = (grey.min() < grey) & (grey < grey.max())
    if not kept.any():
        return np.ones(grey.shape, bool)
    for _ in range(3):
        low, high = np.percentile(grey[kept], (15, 85))
        reach = _FAR * (high - low)
        kept = unclipped & (low - reach <= grey) & (grey <= high + reach)
    return np.asarray(kept)


def _step(values: NDArray[np.float32]) -> float | None:
    for step in _STEPS:
        levels = values / step
        top = np.percentile(levels, 99)
        whole = np.mean(np.abs(levels - levels.round()) < 0.002) > 0.9
        # Resampling leaves fractions. Reflectance, even in percent, stays darker.
        if 1 <= top <= 255 and (whole or (step == 1 and top > 80)):
            return step
    return None
