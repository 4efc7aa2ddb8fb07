"""Sums of the grader's maps over each building. They add up from window to window."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tallies = dict[str, NDArray[Any]]
"""One row per building: its `pixels`, those `seen`, and each layer summed over the latter."""
LAYER_STRIDE, FEATURE_STRIDE = 2, 16


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the grader saw of one window's core."""

    seen: NDArray[np.bool_]
    """Imaged and free of cloud on both dates."""
    layers: Mapping[str, NDArray[np.float32]]
    """Maps at `LAYER_STRIDE`, among them each grade's chance under its key."""
    features: NDArray[np.float32] | None = None
    """(channels, H, W) at `FEATURE_STRIDE`."""

    def tally(
        self,
        rows: NDArray[np.intp],
        columns: NDArray[np.intp],
        owners: NDArray[np.intp],
        count: int,
    ) -> Tallies:
        seen = self.seen[rows, columns]
        tallies = {"pixels": np.bincount(owners, minlength=count).astype(float)}
        rows, columns, owners = rows[seen], columns[seen], owners[seen]
        tallies["seen"] = np.bincount(owners, minlength=count).astype(float)
        owner, row, column, pixels = _runs(owners, rows // LAYER_STRIDE, columns // LAYER_STRIDE)
        for name, layer in self.layers.items():
            sums = np.bincount(owner, layer[row, column] * pixels, count)
            tallies[name] = sums.astype(float)
        if self.features is not None:
            channels, *shape = self.features.shape
            *places, pixels = _runs(owners, rows // FEATURE_STRIDE, columns // FEATURE_STRIDE)
            keys = np.ravel_multi_index(places, (max(count, 1), *shape))
            keys, runs = np.unique(keys, return_inverse=True)
            owner, row, column = np.unravel_index(keys, (max(count, 1), *shape))
            parts = self.features[:, row, column].T * np.bincount(runs, pixels)[:, None].astype(
                "f4"
            )
            present, starts = np.unique(owner, return_index=True)
            tallies["features"] = np.zeros((count, channels), np.float32)
            tallies["features"][present] = np.add.reduceat(parts, starts)
        return tallies


def _runs(*columns: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """A table's rows less those that repeat the one before, and then how often each stood."""
    new = np.ones(len(columns[0]), bool)
    new[1:] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    starts = np.flatnonzero(new)
    return [*(column[starts] for column in columns), np.diff(starts, append=len(new))]


def summed(parts: Iterable[tuple[NDArray[np.intp], Tallies]], count: int) -> Tallies:
    """Each part has the buildings that its rows belong to, and those rows."""
    totals: Tallies = {"pixels": np.zeros(count), "seen": np.zeros(count)}
    for owners, tallies in parts:
        for name, column in tallies.items():
            if name not in totals:
                totals[name] = np.zeros((count, *column.shape[1:]), column.dtype)
            np.add.at(totals[name], owners, column)
    return totals
