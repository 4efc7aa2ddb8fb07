"""The picture on the printed summary: of one size, however many buildings there are."""

from itertools import pairwise

import cv2
import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

from dq.buildings.tracing import Outlines
from dq.grades import COLOURS, GRADES, Grade
from dq.imagery.grid import apply
from dq.pipeline.findings import Findings
from dq.report.damage_map import DamageMap
from dq.report.pictures import from_jpeg, to_jpeg

_SIDE_PX = 800
_STRIPE_PX = 12
_OUTLINED_PX = 50  # A line around a smaller area would hide its colour.


def overview(findings: Findings) -> NDArray[np.uint8]:
    """The ground asked for, after, in grey: with the grades, and stripes where it was not seen."""
    scene, grid = DamageMap(findings), findings.grid
    left, top, width, height = scene.view
    zoom = _SIDE_PX / max(width, height)
    size = max(round(width * zoom), 1), max(round(height * zoom), 1)
    cut = Affine.scale(zoom) @ Affine.translation(-left, -top)
    to_picture = cut @ Affine.scale(scene.width / grid.width, scene.height / grid.height)
    # As it is stored, so that a reopened result gives the same page.
    grey = cv2.cvtColor(from_jpeg(to_jpeg(findings.preview.after)), cv2.COLOR_RGB2GRAY)
    picture = cv2.merge([cv2.warpAffine(grey, np.reshape(cut[:6], (2, 3)), size)] * 3)

    def rings(outlines: Outlines) -> list[NDArray[np.int32]]:
        found = shapely.get_rings(shapely.get_parts(outlines))
        points = apply(to_picture, shapely.get_coordinates(found)).astype(np.int32)
        ends = np.cumsum([0, *shapely.get_num_coordinates(found)])
        return [points[start:end] for start, end in pairwise(ends)]

    y, x = (cv2.fillPoly(np.zeros(size[::-1], np.uint8), rings(findings.unseen), 1) > 0).nonzero()
    picture[y, x] = np.where((x + y) % _STRIPE_PX < _STRIPE_PX / 4, 255, 200)[:, None]
    for grade in (Grade.NOT_ASSESSED, *GRADES):  # The worst lie on top.
        chosen = findings.buildings.outlines[findings.buildings.grades == grade]
        cv2.fillPoly(picture, rings(chosen), tuple(bytes.fromhex(COLOURS[grade][1:])))
    large = findings.buildings.areas_px * to_picture.determinant > _OUTLINED_PX
    cv2.polylines(picture, rings(findings.buildings.outlines[large]), True, (0, 0, 0))
    return np.asarray(picture, np.uint8)
