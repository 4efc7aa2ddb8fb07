"""The paper's k-means over loss and deaths."""

from collections.abc import Sequence
from statistics import geometric_mean

import numpy as np
from sklearn.cluster import KMeans

from dq.loss.economy import Economy
from dq.loss.history import Event
from dq.loss.severity import SEVERITIES, Clusters

_PAPER_YEARS = range(2000, 2020)


def paper_clusters(economy: Economy) -> Clusters:
    """What `fit_clusters` finds in EM-DAT, whose rows may not be redistributed."""
    return Clusters(
        centres=((6.5276, 0.9976), (8.3984, 0.6882), (8.6239, 2.0458)),
        deviations=(1.1550, 0.7812),
        events=(633, 816, 625),
        inflation=geometric_mean(map(economy.inflation_since, _PAPER_YEARS)),
        source="EM-DAT, November 2020: natural events of 2000-2019",
    )


def fit_clusters(events: Sequence[Event], economy: Economy, source: str) -> Clusters | None:
    """In standardised log10 of nominal dollars and deaths; None if the events are too alike."""
    points = np.log10([(event.nominal_loss_usd, event.deaths) for event in events])
    if len(np.unique(points, axis=0)) < len(SEVERITIES) or not np.ptp(points, axis=0).all():
        return None
    deviations = points.std(axis=0)
    k_means = KMeans(len(SEVERITIES), n_init=20, random_state=0).fit(points / deviations)
    order = k_means.cluster_centers_.sum(axis=1).argsort()
    return Clusters(
        centres=(k_means.cluster_centers_[order] * deviations).tolist(),
        deviations=(deviations[0], deviations[1]),
        events=np.bincount(k_means.labels_)[order].tolist(),
        inflation=geometric_mean(
            event.loss_usd(economy) / event.nominal_loss_usd for event in events
        ),
        source=source,
    )
