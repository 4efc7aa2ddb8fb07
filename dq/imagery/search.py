"""Looks for one picture's ground in another, and lets no logo, label or frame pass for it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
from affine import Affine

from dq.imagery.image import Image
from dq.imagery.matching import Match, Shift, halved, match, match_closely, under
from dq.imagery.threads import at_once

# Strengths of a match, chosen on xBD's training pairs.
LIKELY = 2.8
SURE = 13
_WHOLE_PX = 256 * 256  # A larger picture is matched at half its size.
_WINDOW = (9, 9)
_ALIKE = 0.7  # The correlation within a window.
_FAINT = 4  # Levels of 255.
_SMALL_PART = 0.35
_MOST_OVERLAYS = 4
_SAME_PX = 4

Read = Callable[[Affine, int, int], Image]
"""An image of the given width and height, whose pixels the transform places on BEFORE."""


@dataclass(frozen=True)
class Views:
    """The same ground on both dates, as far as is known. `second` has a margin all round."""

    first: Image
    second: Image

    @classmethod
    def read(
        cls, before: Read, after: Read, view: Affine, width: int, height: int, reach_px: float
    ) -> "Views":
        rim = 4 * math.ceil(reach_px / 4)  # To be halved twice.
        wide = view @ Affine.translation(-rim, -rim)
        size = width + 2 * rim, height + 2 * rim
        return cls(*at_once(partial(before, view, width, height), partial(after, wide, *size)))

    @property
    def share_ground(self) -> bool:
        return bool((self.first.valid & self._laid((0, 0)).valid).any())

    def search(self, near_px: float = 0) -> tuple[Match, "Views"]:
        """The best match, and the views less their overlays. Its strength is 0 if it may be chance.

        Shores and cloud edges match by chance far off, so beyond `near_px` a match must be sure.
        """
        if not self.share_ground:
            return Match((0, 0), 0), self
        best, views = self._held(near_px, closely=False)
        if near_px and best.strength < SURE:
            close, views = views._held(near_px, closely=True)
            best = max(best, close, key=lambda each: each.strength)
        return best, views

    def _held(self, near_px: float, closely: bool) -> tuple[Match, "Views"]:
        """A match must hold without the parts that bear it out best."""
        views, last = self, None
        # Labels may sit in different corners of pictures of unequal size.
        for _ in range(_MOST_OVERLAYS + 1):
            found = views._match(closely)
            if found.strength < (LIKELY if math.hypot(*found.shift_px) < near_px else SURE):
                break
            if last and math.dist(found.shift_px, last.shift_px) < _SAME_PX:
                # What is left of a clear overlay still makes a weak match.
                if found.strength < min(last.strength / 3, SURE):
                    break
                return found, views
            plain, last = views.without_overlays(found.shift_px), found
            if plain is views:
                return found, views
            views = plain
        return Match((0, 0), 0), views

    def without_overlays(self, shift_px: Shift) -> "Views":
        """Less what is all but the same at this shift, if that is a small part of the picture.

        Ground that truly matches goes on matching without its best parts. An overlay does not.
        """
        first, laid = self.first, self._laid(shift_px)
        greys = (cv2.cvtColor(image.pixels, cv2.COLOR_RGB2GRAY) for image in (first, laid))
        one, other = (grey - cv2.boxFilter(grey, cv2.CV_32F, (5, 5)) for grey in greys)
        energy = cv2.blur(one * one, _WINDOW) * cv2.blur(other * other, _WINDOW)
        imaged = first.valid & laid.valid
        alike = imaged & (cv2.blur(one * other, _WINDOW) > _ALIKE * np.sqrt(energy + _FAINT**4))
        # Where all else is blank, as under snow or cloud, the little that shows is ground.
        count = np.count_nonzero
        most = min(_SMALL_PART * count(imaged), 0.7 * count(imaged & (energy > 0.01)))
        if not 0 < count(alike) < most:
            return self
        return self.without(alike, shift_px)

    def without(self, part: np.ndarray, shift_px: Shift) -> "Views":
        """Less a `part` of the first, which lies at `shift_px` in the second."""
        first, second = self.first, self.second
        move = under(first, second, shift_px)
        matrix, size = np.array([[1, 0, move.c], [0, 1, move.f]]), second.grid.shape[::-1]
        there = cv2.warpAffine(part.view(np.uint8), matrix, size, flags=cv2.INTER_NEAREST)
        return Views(
            replace(first, valid=first.valid & ~part),
            replace(second, valid=second.valid & (there == 0)),
        )

    def halved(self) -> "Views":
        return Views(halved(self.first), halved(self.second))

    def _laid(self, shift_px: Shift) -> Image:
        return self.second.warped(under(self.first, self.second, shift_px), self.first.grid)

    def _match(self, closely: bool = False) -> Match:
        way = match_closely if closely else match
        if self.first.valid.size <= _WHOLE_PX:
            return way(self.first, self.second)
        found = way(halved(self.first), halved(self.second))
        return Match((2 * found.shift_px[0], 2 * found.shift_px[1]), found.strength)
