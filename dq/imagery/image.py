"""The one image type: pixels, validity and georeferencing together."""

from dataclasses import dataclass

import cv2
import numpy as np
from affine import Affine
from numpy.typing import NDArray

from dq.imagery.grid import Grid, to_matrix
from dq.imagery.windows import Box


@dataclass(frozen=True)
class Image:
    """`pixels` is (H, W, 3) RGB. `valid` is (H, W), false where nothing was imaged."""

    pixels: NDArray[np.uint8]
    valid: NDArray[np.bool_]
    grid: Grid

    @classmethod
    def blank(cls, grid: Grid) -> "Image":
        return cls(np.zeros((*grid.shape, 3), np.uint8), np.zeros(grid.shape, bool), grid)

    @property
    def shown(self) -> NDArray[np.uint8]:
        """The pixels for a reader: black where nothing was imaged."""
        return self.over(np.zeros(self.pixels.shape, np.uint8))

    def over(self, ground: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The pixels, with those of `ground` where nothing was imaged."""
        if self.valid.all():
            return self.pixels
        return np.asarray(
            cv2.copyTo(self.pixels, self.valid.view(np.uint8), ground.copy()), np.uint8
        )

    def cut(self, box: Box) -> "Image":
        return Image(self.pixels[box.slices], self.valid[box.slices], Grid(box.width, box.height))

    def warped(self, to_image: Affine, grid: Grid) -> "Image":
        """The image on a grid of about its own scale, whose pixels `to_image` places on it."""
        # OpenCV counts from pixel centres.
        matrix = to_matrix(Affine.translation(-0.5, -0.5) @ to_image @ Affine.translation(0.5, 0.5))
        size = grid.width, grid.height
        whole = np.abs(matrix - matrix.round()).max() <= 1e-5
        (a, b, left), (d, e, top) = matrix.round().astype(int).tolist()
        box = Box(left, top, left + grid.width, top + grid.height)
        shared = box.grown(0, Box(0, 0, *self.valid.shape[::-1]))
        if whole and (a, b, d, e) == (1, 0, 0, 1) and min(shared.width, shared.height) > 0:
            part = self.cut(shared)
            left, top, right, bottom = np.abs(np.subtract(box.sides, shared.sides)).tolist()
            rims = top, bottom, left, right
            pixels = cv2.copyMakeBorder(part.pixels, *rims, cv2.BORDER_REPLICATE)
            valid = cv2.copyMakeBorder(part.valid.view(np.uint8), *rims, cv2.BORDER_CONSTANT)
        else:
            nearest = cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
            flags = nearest if whole else cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC
            pixels = cv2.warpAffine(self.pixels, matrix, size, None, flags, cv2.BORDER_REPLICATE)
            valid = cv2.warpAffine(self.valid.view(np.uint8), matrix, size, None, nearest)
        return Image(np.asarray(pixels, np.uint8), valid > 0, grid)
