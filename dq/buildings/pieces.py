"""The parts of buildings that one window sees, and their joining across windows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely
from numpy.typing import NDArray

from dq.buildings.separation import Ids
from dq.buildings.tallies import Evidence, Tallies, summed
from dq.buildings.tracing import Outlines, pixels_of, trace
from dq.imagery.windows import Box

Seam = tuple[str, int, int]
"""A side that two windows share: its direction, and the x and y at which it starts."""


@dataclass(frozen=True, eq=False)
class Pieces:
    """Outlines are in the working grid's pixels."""

    outlines: Outlines = field(default_factory=lambda: np.empty(0, object))
    tallies: Tallies = field(default_factory=dict)
    crossings: dict[Seam, NDArray[np.intp]] = field(default_factory=dict)
    """Along each seam, the piece that goes on into the next window there, or -1."""


def cut_pieces(ids: Ids, window: Box, core: Box) -> Callable[[Evidence], Pieces]:
    """The buildings of `ids`, which covers `window`, as far as they lie in `core`.

    They are traced at once, and tallied when the evidence is in.
    """
    inner = core.within(window)
    own = ids[inner.slices]
    rows, columns = pixels_of(own > 0)
    owners = own[rows, columns]
    present = np.flatnonzero(np.bincount(owners))
    index = np.full(ids.max() + 1, -1)
    index[present] = np.arange(len(present))

    down, across = inner.slices
    padded = np.pad(ids, ((0, 1), (0, 1)))  # Index -1, and the one past the end, find no building.
    sides = {
        ("down", core.left, core.top): (own[:, 0], padded[down, inner.left - 1]),
        ("down", core.right, core.top): (own[:, -1], padded[down, inner.right]),
        ("across", core.left, core.top): (own[0], padded[inner.top - 1, across]),
        ("across", core.left, core.bottom): (own[-1], padded[inner.bottom, across]),
    }
    outlines, pixels = trace(own, present, core), (rows, columns, index[owners])
    crossings = {seam: np.where(a == b, index[a], -1) for seam, (a, b) in sides.items()}
    return lambda evidence: Pieces(outlines, evidence.tally(*pixels, len(present)), crossings)


def join(windows: Sequence[Pieces]) -> Pieces:
    """Whole buildings. Two pieces are one where both their windows saw the building go on."""
    starts = np.cumsum([0, *(len(pieces.outlines) for pieces in windows)])
    waiting: dict[Seam, tuple[int, NDArray[np.intp]]] = {}
    links: set[tuple[int, int]] = set()
    for start, pieces in zip(starts, windows, strict=False):
        for seam, here in pieces.crossings.items():
            if seam not in waiting:
                waiting[seam] = start, here
                continue
            other_start, there = waiting.pop(seam)
            both = (here >= 0) & (there >= 0)
            links.update(zip(here[both] + start, there[both] + other_start, strict=True))

    outlines = np.concatenate([pieces.outlines for pieces in windows])
    # Each piece takes the lowest number among those that it is linked to, until all agree.
    lowest, ends = np.arange(len(outlines)), np.array(list(links), np.intp).reshape(-1, 2)
    while np.diff(lowest[ends]).any():
        np.minimum.at(lowest, ends, lowest[ends[:, ::-1]])
    first, owners = np.unique(lowest, return_inverse=True)
    whole = outlines[first]
    for piece in np.setdiff1d(np.arange(len(owners)), first):
        whole[owners[piece]] = shapely.union(whole[owners[piece]], outlines[piece])
    parts = zip(np.split(owners, starts[1:-1]), (each.tallies for each in windows), strict=True)
    return Pieces(whole, summed(parts, len(whole)))
