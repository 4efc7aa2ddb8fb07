"""A scene's pictures: heat maps, thumbnails, and data URIs, so that a page needs no other file."""

import io
import weakref
from base64 import b64encode
from collections.abc import Mapping

import cv2
import numpy as np
import shapely
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from dq.imagery.grid import Grid
from dq.pipeline.findings import Findings
from dq.pipeline.preview import LONGEST_SIDE_PX
from dq.pipeline.screening import Cells

Picture = NDArray[np.uint8]
_THUMBNAIL_PX = 512
_INTACT = 0, 110, 170, 0
_JPEGS: dict[int, bytes] = {}
"""By a living picture's `id`, so that saving it again costs no time and loses no more detail."""


def to_jpeg(picture: Picture) -> bytes:
    """The picture must not change afterwards."""
    if id(picture) not in _JPEGS:
        bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
        _keep(picture, cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes())
    return _JPEGS[id(picture)]


def from_jpeg(jpeg: bytes) -> Picture:
    with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as image:
        if max(image.size) > LONGEST_SIDE_PX:
            raise ValueError("a picture is larger than any that dq saves")
        picture = np.asarray(image.convert("RGB"))
    _keep(picture, jpeg)
    return picture


def _keep(picture: Picture, jpeg: bytes) -> None:
    _JPEGS[id(picture)] = jpeg
    weakref.finalize(picture, _JPEGS.pop, id(picture), None)


def data_uri(picture: Picture) -> str:
    return f"data:image/jpeg;base64,{b64encode(to_jpeg(picture)).decode()}"


def thumbnail_size(width: int, height: int) -> tuple[int, int]:
    zoom = min(1, _THUMBNAIL_PX / max(width, height))
    return max(1, round(width * zoom)), max(1, round(height * zoom))


def thumbnails(findings: Findings) -> Mapping[str, Picture]:
    """What the screener and the segmenter saw."""
    if findings.thumbnails:
        return findings.thumbnails
    preview, after = findings.preview, _small(findings.preview.after)
    return {
        "heat_map": heat_map(after, findings.cells, findings.grid),
        "intact_before": _tinted(_small(preview.before), preview.intact_before),
        "intact_after": _tinted(after, preview.intact_after),
    }


def heat_map(picture: Picture, cells: Cells, grid: Grid) -> Picture:
    """A picture of the whole grid in grey, tinted from blue (0) through red to yellow (1).

    Cells that were not assessed stay grey, with stripes.
    """
    height, width = picture.shape[:2]
    zoom = np.tile([width / grid.width, height / grid.height], 2)
    boxes = np.round(shapely.bounds(cells.outlines) * zoom).astype(int)
    grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    ramp = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_PLASMA).reshape(256, 3)
    striped, tint = np.arange(height + width - 1) * 240 // max(width, height) % 4 == 0, grey.copy()
    tint[sliding_window_view(striped, width)] = 255  # Each row is the last, a pixel further on.
    for (left, top, right, bottom), chance in zip(boxes, cells.probabilities, strict=True):
        if np.isfinite(chance):
            tint[top:bottom, left:right] = ramp[round(255 * chance), ::-1]
    return np.asarray(cv2.addWeighted(grey, 0.5, tint, 0.5, 0), np.uint8)


def _small(layer: Picture) -> Picture:
    height, width = layer.shape[:2]
    return np.asarray(cv2.resize(layer, thumbnail_size(width, height)), np.uint8)


def _tinted(picture: Picture, mask: NDArray[np.bool_]) -> Picture:
    dimmed = cv2.convertScaleAbs(picture, alpha=0.6)
    cv2.add(dimmed, np.array(_INTACT, float), dimmed, _small(mask.view(np.uint8)))
    return np.asarray(dimmed, np.uint8)
