"""Fills the templates in `model_cards/` with the figures that training and evaluation wrote."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from huggingface_hub import EvalResult, ModelCard
from huggingface_hub.constants import REPOCARD_NAME
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure
from pydantic import ValidationError

from dq.errors import ModelError
from dq.evaluation.scores import UNSEEN_FILE, Evaluation, Unseen
from dq.fitting import evaluation as loss_evaluation
from dq.grades import GRADES
from dq.loss import LossModel
from dq.loss.hazards import HAZARDS, find_hazard
from dq.models.settings import Settings
from dq.models.store import SHIPPED, ModelName, fingerprint, repo_name
from dq.training.loop import Record
from dq.training.train import RECORD_FILE


class Cards:
    def __init__(self, templates: Path, namespace: str) -> None:
        self._templates = Environment(
            loader=FileSystemLoader(templates),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        self._templates.globals.update(namespace=namespace, grades=GRADES)
        self._templates.filters.update(figure=_figure, count="{:,}".format, percent="{:.0%}".format)

    def text(self, repo: str, **figures: object) -> bytes:
        return self._templates.get_template(f"{repo}.md").render(figures).encode()

    def model(self, name: ModelName, folder: Path) -> dict[str, bytes]:
        """The card and its chart, which is drawn from figures and shows no imagery."""
        if name == "loss":
            errors = _read(loss_evaluation.Evaluation.load, folder, "dq train loss")
            model = LossModel.from_pretrained(folder)
            card = self._scored(name, "noaa-ncei", "NOAA NCEI hazards", scores=errors, model=model)
            return {REPOCARD_NAME: card, "errors.png": _errors(errors)}

        record = _read(_record, folder, f"dq train {name}")
        scores = _read(Evaluation.read, SHIPPED, "dq evaluate")
        if (scored := scores.models[name]) != (revision := fingerprint(folder)):
            raise ModelError(
                f"The scores in {SHIPPED} are of {name} {scored}, but the weights are {revision}. "
                "Run dq evaluate, and put its evaluation.json there."
            )
        card = self._scored(
            name,
            "xbd",
            f"xBD ({scores.split}; not the official split)",
            scores=scores,
            record=record,
            revision=revision,
            settings=Settings.read(folder),
            unseen=Unseen.read(SHIPPED) if (SHIPPED / UNSEEN_FILE).exists() else None,
            unseen_hazards=_unseen_hazards(record),
        )
        return {REPOCARD_NAME: card, "curves.png": _curves(record)}

    def _scored(self, name: ModelName, data_id: str, data_name: str, **figures: object) -> bytes:
        """A template's `{{ result(kind, title, value) }}` prints a row and enters `model-index`."""
        results: list[tuple[str, str, float]] = []

        def result(kind: str, title: str, value: float, span: tuple[float, ...] = ()) -> str:
            results.append((kind, title, value))
            within = " ({:.2f} to {:.2f})".format(*span) if span else ""
            return f"| {title} | {_figure(value)}{within} |"

        card = ModelCard(self.text(repo_name(name), result=result, **figures).decode())
        card.data["model_name"] = repo_name(name)
        task = card.data["pipeline_tag"]
        card.data["eval_results"] = [
            EvalResult(task, data_id, data_name, kind, value, metric_name=title)
            for kind, title, value in results
        ]
        return str(card).encode()


def _read[Figures](reader: Callable[[Path], Figures], folder: Path, command: str) -> Figures:
    try:
        return reader(folder)
    except (OSError, ValidationError) as error:
        cause = error if isinstance(error, OSError) else "a file of figures is damaged"
        raise ModelError(
            f"The cards need the figures that `{command}` writes, in {folder} ({cause})."
        ) from error


def _record(folder: Path) -> Record:
    return Record.model_validate_json((folder / RECORD_FILE).read_bytes())


def _unseen_hazards(record: Record) -> list[str]:
    """xBD's events are named for their hazard, as in `midwest-flooding`."""
    seen = {find_hazard(word) for event in record.training_tiles for word in event.split("-")}
    return [hazard for hazard in HAZARDS if hazard not in seen and hazard != "other"]


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _curves(record: Record) -> bytes:
    figure = Figure((10, 3.6), layout="constrained")
    losses, scores = figure.subplots(1, 2)
    steps = [point.step for point in record.curve]
    losses.plot(steps, [point.loss for point in record.curve], "o-")
    losses.set(title="Training loss", xlabel="Step")
    for key in record.curve[-1].validation:
        values = [point.validation.get(key, np.nan) for point in record.curve]
        scores.plot(steps, values, "o-", label=key.replace("_", " "))
    scores.set(title="Validation", xlabel="Step", ylim=(0, 1))
    scores.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return _png(figure)


def _errors(evaluation: loss_evaluation.Evaluation) -> bytes:
    """The loss regression's error with each set of inputs, beside that of a constant."""
    figure = Figure((8, 3), layout="constrained")
    axes = figure.subplots()
    factors = {name: score.median_error_factor for name, score in evaluation.by_inputs.items()}
    names = sorted(factors, key=factors.__getitem__, reverse=True)
    axes.plot([factors[name] for name in names], names, "o")
    axes.axvline(evaluation.baselines.constant, color="grey", ls="--", label="A constant")
    axes.set(xlabel="Median error factor, each event left out of its fit", xlim=(1, None))
    axes.legend(loc="lower left")
    return _png(figure)


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", metadata={"Software": None})
    return file.getvalue()
