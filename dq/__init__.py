"""Building damage, its cost and a disaster's severity, from before and after satellite images.

Start with `assess`, which returns an `Assessment`. docs/api.md is the reference.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from dq.models.extra import needing_full
from dq.version import __version__

if TYPE_CHECKING:
    from dq.assessment import Assessment as Assessment
    from dq.assessor import Assessor as Assessor
    from dq.assessor import assess as assess
    from dq.assessor import scan as scan
    from dq.batch.run import assess_batch as assess_batch
    from dq.errors import DqError as DqError
    from dq.errors import ExtraError as ExtraError
    from dq.errors import InputError as InputError
    from dq.errors import ModelError as ModelError
    from dq.estimate import Estimate as Estimate
    from dq.grades import Grade as Grade
    from dq.loss import Circumstances as Circumstances
    from dq.loss import LossModel as LossModel
    from dq.maxar import maxar_pair as maxar_pair
    from dq.models.grader import Grader as Grader
    from dq.models.screener import Screener as Screener
    from dq.models.segmenter import Segmenter as Segmenter
    from dq.pipeline.options import Options as Options
    from dq.report.scan import Scan as Scan
    from dq.report.schema import Report as Report

# Imported on first use, so that no command waits for a library that it does not need.
_HOMES = {
    "Assessment": "assessment",
    "Assessor": "assessor",
    "Circumstances": "loss",
    "DqError": "errors",
    "Estimate": "estimate",
    "ExtraError": "errors",
    "Grade": "grades",
    "Grader": "models.grader",
    "InputError": "errors",
    "LossModel": "loss",
    "ModelError": "errors",
    "Options": "pipeline.options",
    "Report": "report.schema",
    "Scan": "report.scan",
    "Screener": "models.screener",
    "Segmenter": "models.segmenter",
    "assess": "assessor",
    "assess_batch": "batch.run",
    "maxar_pair": "maxar",
    "scan": "assessor",
}
# Without the networks, which need torch: `help(dq)` and `import *` fetch every name listed.
__all__ = ["__version__", *(name for name, home in _HOMES.items() if "models." not in home)]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> object:
    if name in ("loss", "sample", "web"):
        return import_module(f"dq.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'dq' has no attribute {name!r}")
    with needing_full(f"dq.{name}"):
        return getattr(import_module(f"dq.{_HOMES[name]}"), name)
