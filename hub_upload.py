"""Publishes dq on the Hugging Face Hub: four models, the dataset and the Space."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from dq.errors import DqError, InputError
from dq.models.extra import needing_full

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def upload(
    namespace: Annotated[str, typer.Argument(help="Your user or organisation on the Hub.")],
    private: Annotated[bool, typer.Option("--private", help="Create private repos.")] = False,
    hardware: Annotated[
        str | None, typer.Option(help="For a new Space, such as zero-a10g for ZeroGPU.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Write the repos to --out, and upload nothing.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="With --dry-run.")] = None,
) -> None:
    """Create or update dq's six repos. The token comes from HF_TOKEN or `hf auth login`."""
    if dry_run != (out is not None):
        raise InputError("--dry-run and --out DIR go together. Give both, or neither to upload.")

    from dq.hub.release import Release
    from dq.hub.upload import Uploader, write

    release = Release(namespace, Path(__file__).resolve().parent)
    for line in write(release, out) if out else Uploader(private, hardware).publish(release):
        typer.echo(line)


if __name__ == "__main__":
    try:
        with needing_full("Publishing"):
            app()
    except DqError as error:
        typer.echo(f"hub_upload: {error}", err=True)
        sys.exit(2)
