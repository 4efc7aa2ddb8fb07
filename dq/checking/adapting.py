"""Learns from a user's grades which buildings are badly hit: a logistic regression on the grader's
odds, its features and the place. It is plain NumPy, as scikit-learn takes a second to import."""

from dataclasses import replace

import numpy as np
import shapely
from numpy.typing import NDArray

from dq.buildings.inventory import Adaptation, Buildings, Gain
from dq.checking.sampling import counted
from dq.errors import InputError
from dq.grades import GRADES, HEAVY

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

FEWEST_GRADES = 10
_MOST_ROWS = 5000
_MOST_PLACES = 100
_FOLDS = 10
_NEWTON_STEPS = 6
# Chosen on the unseen events and xBD's validation pairs.
_COMPONENTS = 64
_TRUST = 0.6
_PENALTIES = 0.1, 4, 0.4
"""On the intercept, the model's odds and each other input."""
_NEIGHBOURHOOD_M = 120
_BAR = 0.36
"""F1 is highest where a building is flagged from a chance somewhat under a half."""
_LEAST_GAIN = 0.02
_IS_HEAVY = np.isin(GRADES, HEAVY)


def adapted(buildings: Buildings, gsd_m: float) -> Buildings:
    """It begins from the model's own grades, and keeps them unless cross-validation gains."""
    if buildings.features is None:
        raise InputError(
            "This result holds no features to learn from: it comes from dq 0.1.0 or its grader. "
            "Assess the images again. A check corrects the totals all the same."
        )
    graded = np.isin(buildings.model_grades, GRADES)
    usable = graded & buildings.by_user & buildings.assessed
    truth, said = np.isin(buildings.grades, HEAVY), np.isin(buildings.model_grades, HEAVY)
    taught = np.random.default_rng(0).permutation(np.flatnonzero(usable))[:_MOST_ROWS]
    judged = _judged(buildings, taught, truth == said)

    inputs = _inputs(buildings.features, buildings.model_probabilities, graded)
    inputs = np.hstack([inputs, _nearness(buildings, taught[:_MOST_PLACES], gsd_m)])
    chances = _chances(inputs @ _fit(inputs[taught], truth[taught]))
    for fold in np.array_split(taught, _FOLDS):
        rest = np.setdiff1d(taught, fold)
        chances[fold] = _chances(inputs[fold] @ _fit(inputs[rest], truth[rest]))

    heavy = chances > _BAR
    before, after = (round(_f1(flags[judged], truth[judged]), 4) for flags in (said, heavy))
    kept = after >= before + _LEAST_GAIN
    gain = Gain(buildings=len(taught), model_f1=before, adapted_f1=after, kept=kept)
    grades, probabilities = buildings.model_grades, buildings.model_probabilities
    if kept:
        # On a side that the model did not choose, the user's grades help to tell its two apart.
        usual = np.bincount(buildings.grades[taught] - 1, minlength=len(GRADES)) + 1
        odds = np.where(said[:, None] == _IS_HEAVY, 1, usual) * (probabilities + 1e-3)
        probabilities = np.zeros_like(odds)
        for side, chance in ((_IS_HEAVY, chances), (~_IS_HEAVY, 1 - chances)):
            probabilities[:, side] = odds[:, side] * (chance / odds[:, side].sum(axis=1))[:, None]
        best = np.where(heavy[:, None] == _IS_HEAVY, odds, -1).argmax(axis=1) + 1
        grades = np.where(graded, best, grades).astype(np.uint8)
    return replace(buildings, adaptation=Adaptation(gain, grades, probabilities))


def _judged(buildings: Buildings, taught: NDArray[np.intp], agreed: Flags) -> NDArray[np.intp]:
    """The grades that measure the gain: the sample's, where it has enough."""
    if len(taught) < FEWEST_GRADES:
        raise InputError(
            f"Adapting needs your grades of at least {FEWEST_GRADES} buildings, and this result "
            f"has {len(taught)}. Check a sample first."
        )
    if len(drawn := np.intersect1d(taught, counted(buildings)[0])) >= FEWEST_GRADES:
        return drawn
    if agreed[taught].mean() < 0.25:
        raise InputError(
            "Nearly all your grades mend the model's errors, which would teach that it is always "
            "wrong. Check a sample first."
        )
    return taught


def _inputs(features: NDArray[np.float16], probabilities: Floats, graded: Flags) -> Floats:
    """A constant, the model's log odds, and the scene's main components of the features."""
    roots = np.sqrt(np.maximum(features, 0, dtype=np.float32))
    some = roots[graded][:: 1 + graded.sum() // _MOST_ROWS]
    mean, spread = some.mean(axis=0), some.std(axis=0) + 1e-3
    some = (some - mean) / spread
    variances, axes = np.linalg.eigh(some.T @ some / len(some))
    axes = axes[:, -_COMPONENTS:] / np.sqrt(variances[-_COMPONENTS:].sum() + 1e-9)
    heavy = np.nan_to_num(probabilities[:, _IS_HEAVY].sum(axis=1)).clip(1e-3, 1 - 1e-3)
    axes /= spread[:, None]
    columns = np.ones(len(roots)), np.log(heavy / (1 - heavy)), roots @ axes - mean @ axes
    return np.column_stack(columns)


def _nearness(buildings: Buildings, rows: NDArray[np.intp], gsd_m: float) -> Floats:
    """Damage comes in clusters. These are a Gaussian process's inputs, with knots at `rows`."""
    x, y = shapely.bounds(buildings.outlines).reshape(-1, 2, 2).mean(axis=1).T.astype(np.float32)
    distances = np.sqrt((x[:, None] - x[rows]) ** 2 + (y[:, None] - y[rows]) ** 2)
    kernel = np.exp(distances * np.float32(-gsd_m / _NEIGHBOURHOOD_M))
    variances, axes = np.linalg.eigh(kernel[rows])
    return np.asarray(kernel @ (axes / np.sqrt(variances + 1e-3)))


def _fit(inputs: Floats, truth: Flags) -> Floats:
    """Without grades, the weights would follow the model's odds alone."""
    count = inputs.shape[1]
    penalties = np.repeat(_PENALTIES, [1, 1, count - 2])
    weights = start = _TRUST * (np.arange(count) == 1)
    for _ in range(_NEWTON_STEPS):
        chances = _chances(inputs @ weights)
        # The floor shortens steps that would overshoot where the classifier is sure and wrong.
        curvature = inputs.T * (chances * (1 - chances) + 0.02) @ inputs + np.diag(penalties)
        slope = inputs.T @ (chances - truth) + penalties * (weights - start)
        weights = weights - np.linalg.solve(curvature, slope)
    return np.asarray(weights)


def _chances(log_odds: Floats) -> Floats:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


def _f1(flagged: Flags, truth: Flags) -> float:
    return float(2 * (flagged & truth).sum() / (flagged.sum() + truth.sum() or 1))
