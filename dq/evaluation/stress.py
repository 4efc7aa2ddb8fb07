"""What must not look like damage, and what must not hide it from the screener."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import shapely

from dq.datasets import augment
from dq.datasets.augment import Pixels
from dq.datasets.tiles import Tile, read_pixels
from dq.evaluation.outcomes import Outcome, survey_tile
from dq.evaluation.screening import ScreenerScores, score_screener
from dq.grades import HEAVY
from dq.models.runtime import Networks, Runner
from dq.pipeline.findings import Findings
from dq.pipeline.screening import disaster_chances

Change = Callable[[Pixels], Pixels]
HARMLESS: dict[str, Change] = {
    "shifted 15 px": lambda pixels: np.pad(pixels, ((9, 0), (12, 0), (0, 0)), "reflect")[:-9, :-12],
    "darkened": lambda pixels: (pixels * 0.5).astype(np.uint8),
    "hazy": lambda pixels: (pixels * 0.6 + 0.4 * 200).astype(np.uint8),
    "blurred": lambda pixels: np.asarray(cv2.GaussianBlur(pixels, (0, 0), 2), np.uint8),
}
LIGHT: dict[str, Change] = {
    "a synthetic cloud's shadow": lambda pixels: _shaded(pixels),
    "synthetic dusk": lambda pixels: (pixels * [0.25, 0.27, 0.35] + 3).astype(np.uint8),
    "synthetic haze": lambda pixels: (pixels * 0.5 + 0.5 * 190).astype(np.uint8),
}
COLOURS: dict[str, Change] = {
    "grey": lambda pixels: augment.saturate(pixels, 0),
    "blue first": lambda pixels: pixels[..., ::-1],
}


def false_alarms(tiles: Sequence[Tile], networks: Networks) -> dict[str, list[float]]:
    """The damage share of each *before* image against each harmless change of itself."""
    shares: dict[str, list[float]] = {name: [] for name in HARMLESS}
    for tile, (name, change) in product(tiles, HARMLESS.items()):
        before = read_pixels(tile.before)
        if share := _survey(tile, before, change(before), networks).damage_share:
            shares[name].append(share.value)
    return shares


def false_damage(towns: Sequence[Outcome], networks: Networks) -> dict[str, float]:
    """The share of building area that poor light on *after* turns from sound to badly hit."""
    gains: dict[str, list[float]] = {name: [] for name in LIGHT}
    for town, (name, change) in product(towns, LIGHT.items()):
        before, after = _pixels(town.tile)
        grades = _survey(town.tile, before, change(after), networks).grade_map()
        clear, truth = town.buildings, town.truth_px
        sound = ~np.isin(clear.grades, HEAVY) & (truth[:, 2:].sum(1) <= truth[:, :2].sum(1))
        if len(clear):
            x, y = shapely.get_coordinates(shapely.point_on_surface(clear.outlines)).astype(int).T
            turned = sound & np.isin(grades[y, x], HEAVY)
            gains[name].append(np.average(turned, weights=clear.areas_px))
    return {name: float(np.mean(values)) for name, values in gains.items()}


def colour_errors(towns: Sequence[Outcome], networks: Networks) -> dict[str, float]:
    errors: dict[str, list[float]] = {name: [] for name in COLOURS}
    for town, (name, change) in product(towns, COLOURS.items()):
        before, after = map(change, _pixels(town.tile))
        shares = _survey(town.tile, before, after, networks).damage_share, town.damage_share
        changed, colour = (share.value if share else 0 for share in shares)
        errors[name].append(abs(changed - colour))
    return {name: float(np.mean(values)) for name, values in errors.items()}


def _pixels(tile: Tile) -> tuple[Pixels, Pixels]:
    assert tile.after is not None
    return read_pixels(tile.before), read_pixels(tile.after)


def _survey(tile: Tile, before: Pixels, after: Pixels, networks: Networks) -> Findings:
    with tempfile.TemporaryDirectory() as scratch:
        first, second = Path(scratch, "before.png"), Path(scratch, "after.png")
        for path, pixels in ((first, before), (second, after)):
            cv2.imwrite(str(path), pixels[..., ::-1], [cv2.IMWRITE_PNG_COMPRESSION, 0])
        return survey_tile(replace(tile, before=first, after=second), networks)


def _shaded(pixels: Pixels) -> Pixels:
    """A third of the light is left on half of the ground."""
    rows, columns = np.ogrid[: len(pixels), : pixels.shape[1]]
    depth = np.clip(0.5 + 3 * np.sin(rows / 90) * np.cos(columns / 130), 0, 1)[..., None]
    return np.asarray(pixels * (1 - depth * [0.7, 0.67, 0.6]), np.uint8)


def screener_scores(
    tiles: Sequence[Tile], screener: Runner, change: Change = lambda pixels: pixels
) -> ScreenerScores:
    return score_screener(
        lambda windows: disaster_chances(screener, np.stack([change(w) for w in windows])),
        tiles,
        screener.settings,
    )


def degraded_screener(tiles: Sequence[Tile], screener: Runner) -> dict[str, float | None]:
    gsd_m = screener.settings.gsd_m
    changes: dict[str, Change] = {
        "3 m": lambda pixels: augment.coarsen(pixels, 3 / gsd_m),
        "5 m": lambda pixels: augment.coarsen(pixels, 5 / gsd_m),
        "10 m": lambda pixels: augment.coarsen(pixels, 10 / gsd_m),
        "JPEG quality 20": lambda pixels: augment.compress(pixels, 20),
    }
    return {name: screener_scores(tiles, screener, c).accuracy for name, c in changes.items()}
