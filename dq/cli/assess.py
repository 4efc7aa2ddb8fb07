"""The commands about imagery: assess, scan, maxar and demo."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dq.cli.options import Cost, Gsd, Models
from dq.cli.progress import progress_bar
from dq.report import SCAN_FILES

if TYPE_CHECKING:
    from dq.assessment import Assessment

_Out = Annotated[Path, typer.Option(help="The folder for the results.")]


def assess(
    before: Annotated[
        str, typer.Argument(help="From before the disaster: an image, a folder, a URL or STAC.")
    ],
    out: _Out,
    after: Annotated[
        str | None,
        typer.Argument(help="The same place after it. With --footprints, give this one alone."),
    ] = None,
    gsd_m: Gsd = None,
    country: str | None = None,
    deaths: int | None = None,
    hazard: str | None = None,
    coverage: float | None = None,
    cost_per_m2_usd: Cost = None,
    storeys: float | None = None,
    loss_model: str = "dq",
    footprints: Path | None = None,
    aoi: Path | None = None,
    districts: Path | None = None,
    bands: str | None = None,
    same_place: Annotated[bool, typer.Option("--same-place")] = False,
    cascade: Annotated[bool, typer.Option("--cascade")] = False,
    keep_order: Annotated[bool, typer.Option("--keep-order")] = False,
    window_px: int | None = None,
    geopackage: Annotated[
        bool, typer.Option("--geopackage", help="Also write buildings.gpkg.")
    ] = False,
    scheduler: str | None = None,
    models: Models = None,
) -> None:
    """Grade and price the buildings in a before/after pair."""
    _assess(**locals())


def _assess(
    before: str, after: str | None, out: Path, geopackage: bool = False, **keywords: Any
) -> None:
    from dq.assessment import files_in, require_corrections_kept
    from dq.assessor import assess as run
    from dq.pipeline.options import Options
    from dq.staging import require_free

    pair = (None, before) if after is None else (before, after)
    files = Options.checked(**Options.among(keywords)).files()
    require_free(out, files_in(out, keywords["districts"]), filter(None, (*pair, *files)))
    require_corrections_kept(out)
    with progress_bar("Assessing") as progress:
        assessment = run(*pair, progress=progress, **keywords)
    assessment.save(out, geopackage)
    print_result(assessment, out)


def print_result(assessment: "Assessment", out: Path) -> None:
    from dq.report.wording import summary

    typer.echo(summary(assessment.report))
    if assessment.districts:
        typer.echo(f"\nDistricts\n  {assessment.districts.lead}")
    typer.echo(f"\nReport: {out / 'report.html'}")


def scan(
    image: Annotated[str, typer.Argument(help="A wide image from after the disaster.")],
    out: _Out,
    gsd_m: Gsd = None,
    bands: str | None = None,
    models: Models = None,
) -> None:
    """Rank the parts of one image by the chance that they show a disaster."""
    from dq.assessor import scan as run
    from dq.report.wording import scan_lead
    from dq.staging import require_free

    require_free(out, SCAN_FILES, [image])
    with progress_bar("Scanning") as progress:
        result = run(image, models=models, gsd_m=gsd_m, bands=bands, progress=progress)
    result.save(out)
    report = result.report
    typer.echo(scan_lead(report))
    for warning in report.warnings:
        typer.echo(f"Note: {warning}")
    typer.echo(f"Heat map: {out / 'scan.png'}")


def maxar(
    event: Annotated[str, typer.Argument(help="The event's name, or some words of it.")],
    latitude: Annotated[float, typer.Option("--lat", help="Of the place's centre.")],
    longitude: Annotated[float, typer.Option("--lon", help="Of the place's centre.")],
    out: _Out,
    date: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="The disaster's day, if not as listed."),
    ] = None,
    radius: Annotated[float, typer.Option(help="Metres from the centre to each side.")] = 500,
    catalogue: Annotated[
        str | None, typer.Option(help="Another STAC catalogue of events, such as a mirror.")
    ] = None,
    models: Models = None,
) -> None:
    """Assess a place from Maxar's and Vantor's Open Data (CC BY-NC 4.0)."""
    from dq.maxar import maxar_pair

    before, after = maxar_pair(
        event,
        out,
        latitude=latitude,
        longitude=longitude,
        date=date.date() if date else None,
        radius_m=radius,
        catalogue=catalogue,
        tell=typer.echo,
    )
    typer.echo(f"Images: {before} and {after}, which dq assess takes with any of its options.\n")
    assess(str(before), out, str(after), models=models)


def demo(out: _Out = Path("out/demo"), models: Models = None) -> None:
    """Draw a synthetic town and its tornado, assess it, and leave files to practise on."""
    from dq.sample import draw_town
    from dq.sample.practice import save_practice_files

    town = draw_town()
    typer.echo("The sample is a synthetic town, drawn by dq. Its figures show no accuracy.\n")
    before, after = map(str, town.save(out))
    save_practice_files(town, out)
    assess(before, out, after, gsd_m=town.gsd_m, country="USA", models=models)
