"""The `dq` command. Each subcommand imports what it needs only when it runs."""

import sys

import typer

from dq.cli import assess, batch, check, loss, train, update
from dq.cli.app import app as serve
from dq.cli.options import Command, as_flag
from dq.errors import DqError
from dq.models.extra import needing_full

app = typer.Typer(
    help="Building damage, its cost and a disaster's severity, from before and after images.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    assess.assess,
    check.check,
    update.update,
    assess.scan,
    batch.batch,
    assess.maxar,
    assess.demo,
    serve,
    loss.loss,
    loss.severity,
    loss.fit,
    loss.reproduce,
    train.quantize,
    train.evaluate,
    train.export,
):
    app.command(cls=Command)(command)
app.add_typer(train.train, name="train")


def main() -> None:
    try:
        with needing_full():
            app(prog_name="dq")
    except DqError as error:
        typer.echo(f"dq: {error.worded(as_flag)}", err=True)
        sys.exit(2)
