"""The paper's Table IV, its regression on log loss and log deaths, and Equation 1 from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.linear_model import LinearRegression

from dq.fitting.scores import constant_misses, median_factor, prediction_factor
from dq.loss.regression import EquationOne


@dataclass(frozen=True)
class PaperEvent:
    name: str
    damage_bn_usd: float
    deaths: int
    resnet: float
    pspnet: float

    @property
    def year(self) -> int:
        return int(self.name.split()[-1])


# As printed, although several figures disagree with NOAA's and EM-DAT's.
TABLE_IV = (
    PaperEvent("Japan earthquake 2011", 369, 19_000, 1.00, 0.90),
    PaperEvent("Indonesia tsunami 2004", 94, 16_000, 0.99, 0.80),
    PaperEvent("Oklahoma tornado 2013", 20, 29, 0.90, 0.65),
    PaperEvent("Philippines typhoon 2013", 30, 7_000, 0.69, 0.71),
    PaperEvent("Guatemala volcano 2018", 0.12, 461, 0.69, 0.45),
    PaperEvent("Montecito mudslide 2018", 2, 21, 0.63, 0.59),
    PaperEvent("Bahamas hurricane 2019", 4.7, 370, 0.55, 0.40),
    PaperEvent("Texas hurricane 2017", 125, 88, 0.52, 0.64),
    PaperEvent("Malibu fire 2018", 6, 2, 0.51, 0.46),
    PaperEvent("Florida hurricane 2018", 25, 74, 0.51, 0.63),
)


Column = Literal["pspnet", "resnet"]
Floats = NDArray[np.float64]

# The printed coefficients come from ten times the printed toll. EM-DAT has 165,708.
TABLE_IV_CORRECTED = tuple(
    replace(event, deaths=160_000) if event.name.startswith("Indonesia") else event
    for event in TABLE_IV
)


@dataclass(frozen=True, eq=False)
class TableFit:
    """Ordinary least squares on one column of Table IV."""

    inputs: Floats
    """log10 of US$ millions and of deaths: the units in which the printed coefficients appear."""
    outputs: Floats
    slopes: Floats
    intercept: float

    @classmethod
    def of(cls, column: Column, events: Sequence[PaperEvent] = TABLE_IV) -> Self:
        inputs = np.log10([(each.damage_bn_usd * 1000, each.deaths) for each in events])
        outputs = np.array([getattr(each, column) for each in events])
        fit = LinearRegression().fit(inputs, outputs)
        return cls(inputs, outputs, fit.coef_, float(fit.intercept_))

    def predict(self, inputs: Floats) -> Floats:
        return np.asarray(inputs @ self.slopes + self.intercept)

    @property
    def residuals(self) -> Floats:
        return self.outputs - self.predict(self.inputs)

    @property
    def r2(self) -> float:
        return float(1 - self.residuals.var() / self.outputs.var())

    @property
    def normality_p(self) -> float:
        """Shapiro-Wilk. On ten residuals it would miss all but a gross departure."""
        return float(stats.shapiro(self.residuals).pvalue)

    def band(self, inputs: Floats, new_event: bool = False) -> Floats:
        """Half the width of the 95% band of the line at `inputs`, or of one new event there."""
        events, middle = len(self.outputs), self.inputs.mean(axis=0)
        freedom = events - len(self.slopes) - 1
        centred, away = self.inputs - middle, inputs - middle
        leverage = 1 / events + (away @ np.linalg.inv(centred.T @ centred) * away).sum(axis=1)
        variance = self.residuals @ self.residuals / freedom
        return np.asarray(stats.t.ppf(0.975, freedom) * np.sqrt(variance * (leverage + new_event)))


def fit_equation_one() -> EquationOne:
    fit, misses = TableFit.of("pspnet"), np.empty(len(TABLE_IV))
    for at in range(len(TABLE_IV)):
        others = TableFit.of("pspnet", TABLE_IV[:at] + TABLE_IV[at + 1 :])
        misses[at] = (fit.outputs - others.predict(fit.inputs))[at] / others.slopes[0]
    return EquationOne(
        per_log_million_usd=fit.slopes[0],
        per_log_deaths=fit.slopes[1],
        intercept=fit.intercept,
        typical_deaths=geometric_mean(event.deaths for event in TABLE_IV),
        interval_factor=prediction_factor(misses),
        median_error_factor=median_factor(misses),
        constant_error_factor=median_factor(constant_misses(fit.inputs[:, 0])),
    )
