"""Options that several commands take, and the command line's words for the declared ones."""

import atexit
import gc
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from dq.errors import as_typed, short_name

Models = Annotated[
    str | None, typer.Option(help="A folder of models, or a Hub namespace. Also DQ_MODELS.")
]
Gsd = Annotated[float | None, typer.Option("--gsd")]
Cost = Annotated[float | None, typer.Option("--cost-per-m2")]


class Command(TyperCommand):
    """Takes each declared option's help from its record, which is slow to import, when asked."""

    def invoke(self, ctx: Any) -> Any:
        atexit.register(gc.freeze)  # Or Python spends a fifth of the run on freeing its modules.
        return super().invoke(ctx)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        from dq.loss import Circumstances
        from dq.pipeline.options import Options

        declared = Options.declared() | Circumstances.declared()
        for flag in self.params:
            if isinstance(flag, TyperOption) and not flag.help and flag.name in declared:
                flag.help = declared[flag.name].help
        super().format_help(ctx, formatter)


def as_flag(keyword: str, value: str) -> str:
    flag = f"--{short_name(keyword).replace('_', '-')}"
    return flag if value in ("", "True") else f"{flag} {as_typed(value)}"
