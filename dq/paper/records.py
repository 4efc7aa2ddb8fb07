"""The training records and test scores of the paper's two networks."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError

from dq.errors import ModelError
from dq.evaluation.scores import Evaluation
from dq.models.store import EVALUATION_FILE, Location, NetworkName, fingerprint, locate
from dq.training.loop import CurvePoint, Record
from dq.training.train import RECORD_FILE

Curves = Mapping[NetworkName, tuple[CurvePoint, ...]]
PAPER_NAMES: dict[NetworkName, str] = {"screener": "ResNet-34", "segmenter": "PSPNet"}


def read_curves(models: Location | None) -> Curves:
    """A network whose folder has no record gets an empty curve."""
    records = {name: _read(Record, locate(name, models) / RECORD_FILE) for name in PAPER_NAMES}
    return {name: tuple(record.curve) if record else () for name, record in records.items()}


def read_scores(name: NetworkName, models: Location | None) -> Evaluation | None:
    """From beside the network's folder; None if there are none, or they are of other weights."""
    folder = locate(name, models)
    scores = _read(Evaluation, folder.parent / EVALUATION_FILE)
    return scores if scores and scores.models.get(name) == fingerprint(folder) else None


def _read[Stored: BaseModel](kind: type[Stored], path: Path) -> Stored | None:
    try:
        return kind.model_validate_json(path.read_bytes()) if path.exists() else None
    except (OSError, ValidationError) as error:
        raise ModelError(f"{path} is damaged. Download the model again, or remove it.") from error
