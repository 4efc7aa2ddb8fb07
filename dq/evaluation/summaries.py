"""From the pairs' outcomes to scores."""

from collections.abc import Callable, Sequence

import numpy as np

from dq.evaluation.metrics import Overlap, f1
from dq.evaluation.outcomes import Outcome, pooled
from dq.evaluation.scores import (
    FloodScores,
    GradeScores,
    PerBuildingScores,
    Range,
    SegmenterScores,
    ShareScores,
)
from dq.grades import GRADES, Grade

_RESAMPLINGS, _DENSEST = 1000, 5


def grade_scores(outcomes: list[Outcome]) -> GradeScores:
    confusion = pooled(outcomes)
    return GradeScores(
        pairs=len(outcomes),
        xview2_score=confusion.score,
        building_f1=confusion.building_f1,
        grade_f1={g.key: f for g, f in confusion.grade_f1.items() if confusion.counts[g].any()},
    )


def resampled[Item](items: Sequence[Item], score: Callable[[list[Item]], float]) -> Range:
    draws = np.random.default_rng(0).integers(len(items), size=(_RESAMPLINGS, len(items))).tolist()
    low, high = np.percentile([score([items[at] for at in draw]) for draw in draws], [5, 95])
    return float(low), float(high)


def per_building_scores(outcomes: list[Outcome]) -> PerBuildingScores:
    truth = np.concatenate([outcome.matched_grades for outcome in outcomes])
    grades = np.concatenate([outcome.buildings.grades for outcome in outcomes])
    confidence = np.concatenate([outcome.buildings.confidence for outcome in outcomes])
    labelled, assessed = sum(len(o.labelled_grades) for o in outcomes), np.isin(grades, GRADES)
    judged = np.isin(truth, GRADES) & assessed
    true, given = truth[judged], grades[judged]
    densest = sorted(outcomes, key=lambda outcome: len(outcome.labelled_grades))[-_DENSEST:]
    return PerBuildingScores(
        densest_labelled=sum(len(outcome.labelled_grades) for outcome in densest),
        densest_found=sum(len(outcome.buildings) for outcome in densest),
        labelled=labelled,
        found=len(grades),
        f1=f1(np.count_nonzero(truth), labelled, len(grades)),
        grade_f1={
            g.key: f1(np.sum((true == g) & (given == g)), np.sum(true == g), np.sum(given == g))
            for g in GRADES
            if g in true
        },
        grade_accuracy=float(np.mean(true == given)) if judged.any() else None,
        mean_confidence=float(confidence[judged].mean()) if judged.any() else None,
        not_assessed_share=float(np.sum(~assessed) / max(1, len(grades))),
    )


def share_scores(outcomes: list[Outcome]) -> ShareScores | None:
    """A pair in which dq found no building counts as a share of 0, and as outside its interval."""
    counted = [outcome for outcome in outcomes if outcome.true_share is not None]
    if not counted:
        return None
    truth = np.array([outcome.true_share for outcome in counted], float)
    value, low, high = np.array(
        [(s.value, s.low, s.high) if (s := o.damage_share) else (0, -1, -1) for o in counted]
    ).T
    errors = np.abs(value - truth)
    undamaged = [
        outcome.damage_share.value
        for outcome in outcomes
        if outcome.damage_share and outcome.confusion.wholly_undamaged
    ]
    return ShareScores(
        pairs=len(counted),
        mean_error=errors.mean(),
        mean_error_range=resampled(errors.tolist(), lambda draw: float(np.mean(draw))),
        guessing_error=np.abs(truth - np.median(truth)).mean(),
        interval_coverage=np.mean((low <= truth) & (truth <= high)),
        mean_interval_width=np.mean(high - low),
        built_area_loss_error=np.abs([o.built_area_loss or 0 for o in counted] - truth).mean(),
        mean_on_undamaged=float(np.mean(undamaged)) if undamaged else None,
    )


def flood_scores(outcomes: list[Outcome]) -> FloodScores | None:
    floods = [outcome for outcome in outcomes if outcome.tile.of_a_flood]
    dry = [outcome.water_share for outcome in outcomes if not outcome.tile.of_a_flood]
    grades = np.concatenate([[], *(outcome.labelled_grades for outcome in floods)])
    hit = np.concatenate([[], *(outcome.labelled_hit for outcome in floods)])
    flooded, spared = (
        hit[np.isin(grades, (Grade.MINOR, Grade.MAJOR))],
        hit[grades == Grade.NO_DAMAGE],
    )
    if not (len(flooded) and len(spared) and dry):
        return None
    return FloodScores(
        pairs=len(floods),
        flooded=len(flooded),
        flooded_flagged=flooded.mean(),
        undamaged_flagged=spared.mean(),
        water_elsewhere=float(np.mean(dry)),
        most_water_elsewhere=max(dry),
    )


def segmenter_scores(outcomes: list[Outcome]) -> SegmenterScores:
    overlap = sum((outcome.segmenter for outcome in outcomes), Overlap())
    return SegmenterScores.model_validate(overlap, from_attributes=True)
