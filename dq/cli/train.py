"""The commands for researchers: train, quantize, evaluate and export."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from dq.cli.loss import train_loss
from dq.cli.options import Command, Gsd, Models
from dq.cli.progress import progress_bar
from dq.errors import InputError
from dq.models.store import ONNX_FOLDER, SHIPPED, NetworkName, fetch, locate, repo_name

if TYPE_CHECKING:
    from dq.models.runtime import Precision
    from dq.training.loop import Record

_Labels = Annotated[
    Path | None,
    typer.Option(help="A corrected result, or its buildings.geojson, of --before and --after."),
]
_Date = Annotated[str | None, typer.Option(help="With --labels.")]

train = typer.Typer(
    help="Train or fine-tune one of the models.", no_args_is_help=True, rich_markup_mode=None
)


def _trainer(name: NetworkName) -> Callable[..., None]:
    def command(
        out: Annotated[Path, typer.Option(help="A folder for --models, and the checkpoint.")],
        data: Annotated[
            list[str] | None,
            typer.Option(help="Labelled imagery: FOLDER or FOLDER@METRES. By default DQ_DATA."),
        ] = None,
        start: Annotated[
            str | None,
            typer.Option("--from", help="Fine-tune these models, or the shipped ones: shipped."),
        ] = None,
        full: Annotated[
            bool, typer.Option("--full", help="With --from: a whole run, not a fine-tuning.")
        ] = False,
        labels: _Labels = None,
        before: _Date = None,
        after: _Date = None,
        gsd_m: Gsd = None,
        bands: str | None = None,
        without: Annotated[
            list[str] | None, typer.Option(help="Leave this event out, to score on it later.")
        ] = None,
        minutes: Annotated[float, typer.Option(min=0.01, help="The time budget.")] = 30,
        steps: Annotated[
            int | None, typer.Option(min=1, help="In place of --minutes; repeats exactly.")
        ] = None,
        seed: Annotated[int, typer.Option(min=0)] = 0,
    ) -> None:
        from dq.datasets.corpus import gather, leave_out
        from dq.datasets.corrections import Corrections, cut_tiles
        from dq.datasets.tiles import split
        from dq.evaluation.comparison import verdict
        from dq.models.runtime import Networks
        from dq.training.loop import Budget
        from dq.training.train import train as run

        if gsd_m and not labels:
            raise InputError(f"--gsd goes with --labels. Give a folder as FOLDER@{gsd_m:g}.")
        data = data or ([] if labels else [str(_data_folder())])
        tiles, extras = gather(data), Path(data[0]) if data else None
        first = locate(name, SHIPPED if start == "shipped" else start) if start else None
        with tempfile.TemporaryDirectory() as scratch, progress_bar("Training") as progress:
            if labels:
                corrections = Corrections.of(labels, before, after, gsd_m=gsd_m, bands=bands)
                tiles += cut_tiles(corrections, Networks.open(), Path(scratch))

            def tell(record: "Record", loss: float) -> None:
                progress(record.progress, 1)
                if record.curve and (point := record.curve[-1]).step == record.step:
                    scores = "".join(f", {key} {x:.3f}" for key, x in point.validation.items())
                    typer.echo(f"{point.minutes:.1f} min: loss {point.loss:.3f}{scores}")

            plan = Budget(seed=seed, minutes=minutes, steps=steps, full=full)
            tiles = leave_out(tiles, without or [])
            run(name, tiles, out, plan, first, tell, extras)
            advice = f"Use it with --models {out}"
            if labels:
                held_out = split(tiles)[1]
                own = [tile for tile in held_out if tile.labels.is_relative_to(scratch)]
                advice = verdict(name, own or held_out, first or locate(name), locate(name, out))
        typer.echo(advice)

    return command


_NETWORKS: dict[NetworkName, str] = {
    "screener": "Train the ResNet-34 that spots a disaster.",
    "segmenter": "Train the PSPNet that marks buildings.",
    "grader": "Train the network that grades each building.",
}
for _name, _help in _NETWORKS.items():
    train.command(_name, cls=Command, help=_help)(_trainer(_name))
train.command("loss")(train_loss)


def quantize(
    models: Annotated[Path, typer.Argument(help="A folder of dq-* folders, as for --models.")],
) -> None:
    """Write each network's 8-bit form into its folder, so that it runs without PyTorch."""
    from dq.models import runtime

    folders = {name: models / repo_name(name) for name in _NETWORKS}
    if not (own := {name: folder for name, folder in folders.items() if folder.is_dir()}):
        expected = ", ".join(folder.name for folder in folders.values())
        raise InputError(f"{models} holds no network. Name a folder that has any of {expected}.")
    for name, folder in own.items():
        runner, target = runtime.Runner.open(name, fetch(folder), "int8"), folder / ONNX_FOLDER
        try:
            runtime.quantize(runner, target)
        except OSError as error:
            raise InputError(
                f"Cannot write to {target} ({error.strerror}). Copy the models elsewhere first."
            ) from error
        typer.echo(f"Wrote {target}")


def evaluate(
    data: Annotated[
        str | None,
        typer.Argument(
            help="Labelled pairs, as FOLDER or FOLDER@METRES, or a corrected result with "
            "--before and --after. By default DQ_DATA/xbd/test."
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="For the scores and figures.")] = Path("out/evaluation"),
    labels: _Labels = None,
    before: _Date = None,
    after: _Date = None,
    gsd_m: Gsd = None,
    bands: str | None = None,
    event: Annotated[str | None, typer.Option(help="Score only this event's pairs.")] = None,
    false_alarms: Annotated[
        bool, typer.Option("--false-alarms", help="Also try shifts, poor light and lost colours.")
    ] = False,
    scenes: Annotated[
        bool, typer.Option("--scenes", help="Also score the unseen scenes of DQ_DATA.")
    ] = False,
    variations: Annotated[
        bool, typer.Option("--variations", help="Also try one date alone, no scale, and swapping.")
    ] = False,
    precision: Annotated[str, typer.Option(help="auto, int8 or float32.")] = "auto",
    models: Models = None,
) -> None:
    """Score the models on labelled pairs, through the pipeline that assess runs."""
    from dq.datasets.corpus import gather, only
    from dq.datasets.corrections import Corrections, cut_tiles
    from dq.evaluation.evaluate import evaluate as run
    from dq.evaluation.table import markdown
    from dq.models.runtime import Networks

    if data and not labels and Path(data, "report.json").exists():
        labels, data = Path(data), None
    if (data and labels) or (gsd_m and not labels):
        raise InputError("Give labelled pairs as FOLDER@METRES, or else --labels and its --gsd.")
    source = str(labels or data or _data_folder() / "xbd" / "test")
    split = "/".join(Path(source).resolve().parts[-2:]) + (f", {event}" if event else "")
    networks = Networks.open(models, precision=cast("Precision", precision))
    unseen = _data_folder() if scenes else None
    with tempfile.TemporaryDirectory() as scratch, progress_bar("Evaluating") as progress:
        if labels:
            corrections = Corrections.of(labels, before, after, gsd_m=gsd_m, bands=bands)
            tiles = cut_tiles(corrections, networks, Path(scratch))
        else:
            tiles = gather([source])
        tiles = only(tiles, event) if event else tiles
        evaluation = run(tiles, split, networks, out, false_alarms, variations, unseen, progress)
    typer.echo(f"{markdown(evaluation)}\n\nScores and figures: {out}")


def _data_folder() -> Path:
    if not os.environ.get("DQ_DATA"):
        raise InputError("No labelled imagery was named. Give a folder, or set DQ_DATA.")
    return Path(os.environ["DQ_DATA"])


def export(
    data: Annotated[list[str], typer.Argument(help="Labelled imagery: FOLDER or FOLDER@METRES.")],
    out: Annotated[Path, typer.Option(help="The folder for the dataset.")],
) -> None:
    """Write labelled pairs as a Hugging Face dataset, which dq train reads."""
    from dq.datasets.corpus import gather
    from dq.datasets.parquet import export as write

    tiles = gather(data)
    write(tiles, out)
    typer.echo(
        f"Wrote {len(tiles):,} tiles, with their pixels, to {out}. Nothing was uploaded.\n"
        "Share them only if their licence allows it; xBD's images may not be published."
    )
