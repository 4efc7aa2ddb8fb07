"""Which buildings to look at, and the chance that each had of being drawn.

This is priority sampling (Duffield, Lund and Thorup 2007). A seed puts all buildings in one order,
and the first n of it, or of any part of it that was picked blind to it, are a sample with known
chances. A saved check keeps only its seed, so the order of a seed must never change.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from dq.buildings.inventory import Buildings, Check
from dq.errors import InputError
from dq.grades import GRADES, HEAVY, Grade
from dq.tables import name_key

USUAL_SIZE = 60
CANNOT_TELL = "cannot_tell"
Answer = Grade | str | None
_STREAM = 7919
"""Keeps the draw apart from whatever else a user's program does with the same seed."""
_UNSURE = {name_key(text) for text in (CANNOT_TELL, "can't tell", "unsure", "unknown", "?")}


@dataclass(frozen=True)
class Sample:
    """The buildings for you to grade, from `Assessment.sample`. `len` gives their number."""

    ids: tuple[int, ...]
    """Their ids, in the order in which to answer them."""
    chances: tuple[float, ...]
    """The chance that each had of being in a sample of this size."""
    seed: int
    """The seed that it was drawn with."""
    code: str
    """Names the seed and the result, so that answers cannot go to another."""

    def __len__(self) -> int:
        return len(self.ids)


def draw(buildings: Buildings, size: int = USUAL_SIZE, seed: int | None = None) -> Sample:
    """A larger sample of the same seed begins with the smaller. By default, the check's own."""
    if seed is None:
        seed = buildings.check.seed if buildings.check else 0
    for name, number, least in (("size", size, 1), ("seed", seed, 0)):
        if not isinstance(number, int | np.integer) or number < least:
            raise InputError(f"A sample's {name} is a whole number from {least}, not {number!r}.")
    rows, chances = _first(_queue(buildings, seed), size)
    code = f"seed{seed}-{zlib.crc32(np.nan_to_num(buildings.model_probabilities).tobytes()):08x}"
    return Sample(tuple((rows + 1).tolist()), tuple(chances.tolist()), int(seed), code)


def answered(buildings: Buildings, sample: Sample, answers: Mapping[int, Answer]) -> Buildings:
    """Adds to the answers of the same seed. Those of another stay true for themselves."""
    if sample.code != draw(buildings, 1, sample.seed).code:
        raise InputError("That sample was drawn from another result. Draw one from this result.")
    for number in answers.keys() - set(sample.ids):
        raise InputError(f"Building {number!r} is not in the sample. Give it as a correction.")
    if not answers:
        return buildings
    ids = sorted({*_answered_ids(buildings, sample.seed), *map(int, answers)})
    grades = {number: parse_answer(given) for number, given in answers.items()}
    # A grade that the user gave by hand outlasts a later "cannot tell" from the pictures.
    by_hand = buildings.corrections.keys() - _answered_ids(buildings, sample.seed)
    graded = buildings.regraded({n: g for n, g in grades.items() if g or n not in by_hand})
    ids = [number for number in ids if grades.get(number) or number not in by_hand]
    return replace(graded, check=Check(sample.seed, tuple(ids)))


def parse_answer(given: Answer) -> Grade | None:
    """None for "cannot tell"."""
    if given is None or (str(given).strip() and name_key(str(given)) in _UNSURE):
        return None
    try:
        grade = Grade.parse(given)
    except InputError:
        keys = ", ".join(grade.key for grade in GRADES)
        raise InputError(f"{given!r} is no answer. Give {keys} or {CANNOT_TELL}.") from None
    return grade if grade in GRADES else None


def counted(buildings: Buildings) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The rows that count as sample, and their chances.

    They reach as far as answers outnumber gaps. A gap before that counts as "cannot tell", and an
    answer beyond it as picked by hand: whoever skips most buildings is choosing among them.
    """
    if not (check := buildings.check):
        return np.zeros(0, np.intp), np.zeros(0)
    queue = _queue(buildings, check.seed)
    lead = np.cumsum(np.where(np.isin(queue.rows + 1, check.ids), 1, -1))
    return _first(queue, len(lead) - int(np.append(lead[::-1], 0).argmax()))


@dataclass(frozen=True, eq=False)
class _Queue:
    rows: NDArray[np.intp]
    weights: NDArray[np.float64]
    waits: NDArray[np.float64]
    """Ascending: a uniform number over the weight."""


def _queue(buildings: Buildings, seed: int) -> _Queue:
    """Without the buildings that were picked by hand. No grade of the user's moves the others."""
    graded = np.isin(buildings.model_grades, GRADES)
    areas = buildings.areas_px
    heavy = buildings.model_probabilities[:, np.isin(GRADES, HEAVY)].sum(axis=1)
    # On a new event the model is never as sure as it says, and a shed counts as a building too.
    trusted = 0.12 + 0.6 * heavy
    weights = np.sqrt(trusted * (1 - trusted)) * (
        0.1 + areas / (areas[graded].sum() / max(int(graded.sum()), 1) or 1)
    )
    waits = np.random.default_rng([seed, _STREAM]).random(len(buildings)) / weights
    by_hand = np.array([*buildings.corrections.keys() - _answered_ids(buildings, seed)], np.intp)
    graded[by_hand - 1] = False
    rows = np.flatnonzero(graded & buildings.assessed)
    rows = rows[np.argsort(waits[rows], kind="stable")]
    return _Queue(rows, weights[rows], waits[rows])


def _first(queue: _Queue, size: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    next_wait = queue.waits[size] if size < len(queue.rows) else np.inf
    return queue.rows[:size], np.minimum(1, queue.weights[:size] * next_wait)


def _answered_ids(buildings: Buildings, seed: int) -> tuple[int, ...]:
    check = buildings.check
    return check.ids if check and check.seed == seed else ()
