"""One image file, of which any part is read at any scale in bounded memory."""

import math
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.enums import MaskFlags, Resampling
from rasterio.io import DatasetReader
from rasterio.windows import Window

from dq.errors import InputError
from dq.imagery.bands import Bands, palette
from dq.imagery.datasets import open_dataset, reading
from dq.imagery.exif import Exif, read_exif
from dq.imagery.georeferencing import stored_grid
from dq.imagery.grid import Grid, apply
from dq.imagery.image import Image
from dq.imagery.sources import Source, attempts, is_url, shown
from dq.imagery.stretch import Stretch

_KEPT_WHOLE_PIXELS = 2048 * 2048
_BLACK = 3  # JPEG does not keep black padding at exactly 0.
_PADDING_PX = 17  # No roof or shadow is pure black over a square this wide.
_HELD = ("_dataset", "_whole")


class RasterFile:
    """`grid` is upright: as a viewer shows it, after any EXIF rotation.

    A closed or unpickled file opens its file again when it is next read.
    """

    def __init__(self, source: Source, bands: Sequence[int] | None = None) -> None:
        self.name = shown(source)
        self._address = os.fspath(source if is_url(source) else Path(source).absolute())
        dataset = self._dataset = open_dataset(source)
        try:
            self._bands = Bands.of(dataset, self.name, bands)
            self._palette = palette(dataset, self._bands.shown[0])
            self.grid = stored_grid(dataset, self.name)
        except InputError:
            self.close()
            raise
        self.is_small = dataset.width * dataset.height <= _KEPT_WHOLE_PIXELS
        self.deep = self._palette is None and dataset.dtypes[0] != "uint8"
        self.stretch: Stretch | None = None
        self.lacks_crs = self.grid.crs is None and not dataset.transform.is_identity
        exif = Exif() if is_url(source) else read_exif(Path(source), dataset)
        self.date = exif.taken
        self._to_stored = Affine.identity()
        if self.grid.crs is None:
            self.grid, self._to_stored = exif.upright(self.grid)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in _HELD}

    def close(self) -> None:
        dataset, _ = (vars(self).pop(key, None) for key in _HELD)
        if dataset:
            dataset.close()

    @cached_property
    def _dataset(self) -> DatasetReader:
        return open_dataset(self._address)

    def values(self, side_px: int, within: Grid | None = None) -> NDArray[np.float32]:
        """An even sample of the stored values, as (bands, H, W), with NaN where there are none."""
        size = np.array([self._dataset.width, self._dataset.height])
        low, high = 0 * size, size
        if within and within.crs and self.grid.crs:
            with np.errstate(invalid="ignore"):
                corners = np.clip(np.nan_to_num(within.outline_on(self.grid)), 0, size)
            low, high = corners.min(axis=0).astype(int), corners.max(axis=0).astype(int)
        if (high <= low).any():
            return np.zeros((len(self._bands.shown), 0, 0), np.float32)
        window, shape = Window(*low, *(high - low)), np.minimum(high - low, side_px).tolist()
        bands, valid = self._read_bands(window, shape[0], shape[1], Resampling.nearest)
        if self._palette is not None:
            bands = self._palette[bands[0], :3].transpose(2, 0, 1)
        return np.where(valid & bands.any(axis=0), bands, np.nan).astype(np.float32)

    def sample(self, to_file: Affine, width: int, height: int) -> Image:
        """An image of the given size, whose pixels `to_file` places on this file's grid."""
        grid = Grid(width, height, self.grid.transform @ to_file, self.grid.crs)
        to_stored = self._to_stored @ to_file
        steps = math.hypot(to_stored.a, to_stored.b), math.hypot(to_stored.d, to_stored.e)
        corners = apply(
            to_stored, np.array([[0, 0], [width, 0], [0, height], [width, height]], float)
        )
        # A rim for the interpolation, in whole steps so that neighbouring reads average alike.
        units = np.maximum(np.round(steps), 1)
        size = self._dataset.width, self._dataset.height
        left, top = np.clip((corners.min(axis=0) // units - 3) * units, 0, size).astype(int)
        right, bottom = np.clip((corners.max(axis=0) // units + 3) * units, 0, size).astype(int)
        if right <= left or bottom <= top:
            return Image.blank(grid)

        window = Window(left, top, right - left, bottom - top)
        columns, rows = (
            max(1, round(side / step)) if step > 1.2 else side
            for side, step in zip((window.width, window.height), steps, strict=True)
        )
        pixels, valid = self._read(window, columns, rows)
        shrink = Affine.scale(columns / window.width, rows / window.height)
        to_read = shrink @ Affine.translation(-left, -top) @ to_stored
        return Image(pixels, valid.view(bool), Grid(columns, rows)).warped(to_read, grid)

    def _read(
        self, window: Window, columns: int, rows: int
    ) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        if not self.is_small:
            return self._decode(window, columns, rows)
        pixels, valid = (layer[window.toslices()] for layer in self._whole)
        if valid.shape == (rows, columns):
            return pixels, valid
        return (
            np.asarray(cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8),
            np.asarray(
                cv2.resize(valid, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT), np.uint8
            ),
        )

    @cached_property
    def _whole(self) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        return self._decode(None, self._dataset.width, self._dataset.height)

    def _decode(
        self, window: Window | None, columns: int, rows: int
    ) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        if self._palette is None:
            bands, valid = self._read_bands(window, columns, rows, Resampling.average)
            bands = self.stretch(bands) if self.stretch else bands
            pixels = np.asarray(cv2.merge(list(bands) * (3 // len(bands))), np.uint8)
        else:
            bands, valid = self._read_bands(window, columns, rows, Resampling.nearest)
            rgba = self._palette[bands[0]]
            pixels, valid = np.ascontiguousarray(rgba[..., :3]), valid & (rgba[..., 3] > 0)
        return pixels, _without_padding(valid, pixels).view(np.uint8)

    def _read_bands(
        self, window: Window | None, columns: int, rows: int, resampling: Resampling
    ) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """GDAL tries a request again if it is refused, but not if its answer breaks off."""
        for _ in attempts(self._address):
            dataset = self._dataset
            try:
                return self._read_once(dataset, window, columns, rows, resampling)
            except InputError as error:
                self.close()
                failure = error
        raise failure

    def _read_once(
        self,
        dataset: DatasetReader,
        window: Window | None,
        columns: int,
        rows: int,
        resampling: Resampling,
    ) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        shown = self._bands.shown
        part = {"window": window, "out_shape": (len(shown), rows, columns)}
        valid = np.ones((rows, columns), bool)
        with reading(dataset, self.name, whole=window is None):
            bands = dataset.read(shown, resampling=resampling, **part)
            # GDAL's mask heeds alpha only as the last of two or four bands, and without nodata.
            flags = dataset.mask_flag_enums[shown[0] - 1]
            if MaskFlags.all_valid not in flags and MaskFlags.alpha not in flags:
                valid = dataset.read_masks(shown, **part).any(axis=0)
            for alpha in self._bands.alphas:
                valid &= dataset.read(alpha, window=window, out_shape=(rows, columns)) > 0
        if bands.dtype.kind == "f":
            valid &= np.isfinite(bands).all(axis=0)
        return bands, valid


def _without_padding(valid: NDArray[np.bool_], pixels: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Less black areas that the file does not mark as missing, and the fringe of JPEG's."""
    if pixels[:: _PADDING_PX // 2, :: _PADDING_PX // 2, 1].min() > _BLACK:
        return valid
    black = cv2.inRange(pixels, np.zeros(3, np.uint8), np.full(3, _BLACK, np.uint8))
    core = cv2.erode(black, np.ones((_PADDING_PX,) * 2, np.uint8))
    return np.asarray(valid & (cv2.dilate(core, np.ones((_PADDING_PX + 4,) * 2, np.uint8)) == 0))
