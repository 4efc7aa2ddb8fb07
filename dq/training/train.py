"""`dq train`: from labelled tiles to a model folder that is ready to use."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from dq.datasets.augment import veil
from dq.datasets.chips import Chips
from dq.datasets.tiles import Tile, describe, labels_hash, split
from dq.datasets.unseen import Scene, find_scenes
from dq.errors import InputError
from dq.models import onnx_folder
from dq.models.network import Network
from dq.models.quantizing import store_ranges
from dq.models.runtime import Networks, Runner, quantize
from dq.models.store import (
    CONFIG_FILE,
    ONNX_FOLDER,
    RANGES_FILE,
    SETTINGS_FILE,
    WEIGHTS_FILE,
    NetworkName,
    fingerprint,
    repo_name,
)
from dq.staging import require_free, staged
from dq.training.calibration import calibrate
from dq.training.loop import Budget, Record, Trainer
from dq.training.recipes.grader import GraderRecipe
from dq.training.recipes.recipe import Recipe
from dq.training.recipes.screener import ScreenerRecipe
from dq.training.recipes.segmenter import SegmenterRecipe

RECORD_FILE = "training.json"
RECIPES: dict[NetworkName, type[Recipe]] = {
    "screener": ScreenerRecipe,
    "segmenter": SegmenterRecipe,
    "grader": GraderRecipe,
}
_FILES = (RECORD_FILE, RANGES_FILE, CONFIG_FILE, WEIGHTS_FILE, SETTINGS_FILE)
_RANGE_BATCHES = 4


def train(
    name: NetworkName,
    tiles: Sequence[Tile],
    out: Path,
    plan: Budget,
    start: Path | None = None,
    on_step: Callable[[Record, float], None] = lambda record, loss: None,
    extras: Path | None = None,
) -> Record:
    """Writes `out/dq-NAME`. `start` is a model's folder to fine-tune. Run it again to resume.

    `extras` is a folder that may hold the grader's `chips/` and `unseen/`, as `DQ_DATA` does.
    """
    extras = extras if name == "grader" else None
    chips, scenes = (Chips.find(extras), find_scenes(extras)) if extras else (Chips(), [])
    folder = out / repo_name(name)
    require_free(folder, _FILES, [start / WEIGHTS_FILE] if start else [])
    training, validation = split(tiles)
    recipe = RECIPES[name](training, validation, chips)
    torch.manual_seed(plan.seed)
    if start:
        plan = plan.model_copy(update={"starts_from": fingerprint(start)})
    record = Record(
        plan=plan,
        labels=labels_hash(training),
        training_tiles=describe(training) | chips.counts,
        validation_tiles=describe(validation),
    )
    run = Trainer(recipe, _first_weights(recipe, start, plan), record, out / f"{name}.checkpoint")
    run.finish(on_step)
    network = run.average.cpu()
    if plan.fine_tuning:
        # A few labels make a network forget the grades that they lack. Halfway back, it has both.
        network.blend(recipe.network.from_pretrained(start), 0.5)
    with staged(folder, _FILES) as scratch:
        finish(network, recipe, scenes, scratch)
        (scratch / RECORD_FILE).write_text(run.record.model_dump_json(indent=2) + "\n")
        onnx_folder.move(scratch / ONNX_FOLDER, folder / ONNX_FOLDER)
    return run.record


def _first_weights(recipe: Recipe, start: Path | None, plan: Budget) -> Network:
    if plan.fine_tuning:
        return recipe.network.from_pretrained(start)
    if start:
        network = recipe.network()
        network.load_state_dict(recipe.network.from_pretrained(start).state_dict(), strict=False)
        return network
    try:
        return recipe.network(imagenet=True)
    except OSError as error:
        raise InputError(
            "timm's ImageNet weights could not be downloaded. Check the connection, or fine-tune "
            "dq's own models with --from shipped."
        ) from error


def finish(network: Network, recipe: Recipe, scenes: Sequence[Scene], folder: Path) -> None:
    """Saves a network with what users cannot derive without imagery: its activation ranges and,
    for a grader, its calibration. And with what they cannot without torch: its 8-bit form."""
    network.save_pretrained(folder)
    rng = np.random.default_rng(0)
    examples = [example for _ in range(_RANGE_BATCHES) for example in recipe.batch(rng, 1)]
    size = 1 if network.dates > 1 else 4
    if network.name == "grader":  # Cloud is too rare in the recipes to count on.
        examples += [tuple(veil(date, rng)[0] for date in each[:2]) for each in examples[:4]]
    batches = (
        [
            np.stack([example[date] for example in examples[at : at + size]])
            for date in range(network.dates)
        ]
        for at in range(0, len(examples), size)
    )
    store_ranges(network, batches, folder)
    quantize(Runner.open(network.name, folder, "int8"), folder / ONNX_FOLDER)
    if network.name == "grader":
        networks = replace(Networks.open(), grader=Runner.open("grader", folder))
        calibrate(networks, recipe.validation, scenes).write(folder)
