"""Writes docs/api.md from the docstrings. Run it as `python -m docs.make_api`.

A docstring has prose, and then any of Args, Returns, Raises and Example. A field's docstring is the
string below it. A member without one is left out. The examples are one session, in page order.
"""

import ast
import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from types import FunctionType
from typing import Any

from dq.options import OptionRecord

PAGE = Path(__file__).with_name("api.md")
CHAPTERS = {
    "Assessing": "assess Options Circumstances Circumstances.checked",
    "Working with a result": "Assessment checking.sampling.Sample",
    "The figures": "Report report.schema.Counts Estimate Grade",
    "Finding the place": "maxar_pair scan Scan report.scan.ScanReport",
    "Many pairs": "assess_batch batch.run.Batch batch.summary.RowResult Assessor web.build_app",
    "Dollars": "LossModel loss.Losses loss.Damage loss.Exposure loss.PastEvent",
    "Errors": "DqError InputError ModelError ExtraError",
    "Synthetic data": "sample.draw_town sample.Town",
    "The networks in PyTorch": "Grader Screener Segmenter models.network.Network",
}
OPENING = """\
<!-- Made from the docstrings by `python -m docs.make_api`. Edit those, not this page. -->
# Python API

Most programs call `assess`, read the `Report` of the `Assessment` that it returns, and save that. \
A path may be a `str` or a `Path`. A name ends in its unit, and a share runs from 0 to 1.

The examples follow on from each other, and `...` stands for what the networks find. \
They begin with a synthetic town:

>>> import dq
>>> from dq.sample import draw_town
>>> town = draw_town(width=512, height=512)
>>> before, after = town.save("town")
"""


def entries(names: str) -> Iterator[tuple[str, Any]]:
    """Each name as it is imported, with what it names, and after a class its own methods."""
    for name in (f"dq.{name}" for name in names.split()):
        yield name, (thing := pkgutil.resolve_name(name))
        for key, member in vars(thing).items():
            if key[0] != "_" and isinstance(member, FunctionType | classmethod) and member.__doc__:
                yield f"{name}.{key}", getattr(thing, key)


def short(name: str) -> str:
    """`Sample` for `dq.checking.sampling.Sample`, and `assess` for `dq.assess`."""
    return re.sub(r"^([a-z_]+\.)+", "", name)


def sections(thing: Any) -> dict[str, str]:
    """The parts of a docstring by their headings. The prose is under ""."""
    parts = re.split(r"^(Args|Returns|Raises|Example):\n", inspect.getdoc(thing) or "", flags=re.M)
    texts = (textwrap.dedent(text).strip() for text in parts[::2])
    return dict(zip(["", *parts[1::2]], texts, strict=True))


def items(section: str) -> list[tuple[str, str]]:
    """The names and their descriptions in Args or Raises."""
    return re.findall(r"^(\S.*?): (.*(?:\n .*)*)", section, re.M)


def attributes(cls: type) -> dict[str, str]:
    """The descriptions of a class's own fields and properties."""
    found = {}
    for node, below in pairwise(ast.parse(inspect.getsource(cls)).body[0].body):
        match node, below:
            case (
                ast.AnnAssign(ast.Name(name)) | ast.Assign([ast.Name(name)]),
                ast.Expr(ast.Constant(str(text))),
            ):
                found[name] = text
    for name, member in vars(cls).items():
        if isinstance(member, property | cached_property) and member.__doc__:
            found[name] = member.__doc__
    return {name: text for name, text in found.items() if name[0] != "_"}


def parameters(function: Any) -> list[inspect.Parameter]:
    return [each for each in inspect.signature(function).parameters.values() if each.name != "self"]


def _signature(name: str, function: Any) -> str:
    """Without annotations, whose aliases say less than the descriptions do."""
    if "self" in inspect.signature(function).parameters:  # As `loss_model.price`.
        name = re.sub(r"\B(?=[A-Z])", "_", short(name)).lower()
    plain = (
        each.replace(annotation=each.empty, default=each.default if _is_plain(each) else ...)
        for each in parameters(function)
    )
    call = name + str(inspect.Signature(list(plain))).replace("=Ellipsis", "=...")
    return f"```text\n{textwrap.fill(call, 90, subsequent_indent='    ')}\n```"


def _is_plain(parameter: inspect.Parameter) -> bool:
    return parameter.default in (None, parameter.empty) or isinstance(parameter.default, int | str)


def _table(header: list[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(' '.join(x.split()) for x in line)} |" for line in lines)


def _prose(text: str) -> list[str]:
    paragraphs = text.strip().split("\n\n")
    return [f"```pycon\n{each}\n```" if each.startswith(">>>") else each for each in paragraphs]


def _heading(name: str, thing: Any) -> str:
    return "class " * inspect.isclass(thing) + short(name)


def anchor(heading: str) -> str:
    return heading.replace(".", "").replace(" ", "-").lower()


def _entry(name: str, thing: Any) -> Iterator[str]:
    parts = sections(thing)
    yield f"{'####' if '.' in short(name) else '###'} {_heading(name, thing)}"
    if not inspect.isclass(thing):
        yield _signature(name, thing)
    elif name.count(".") > 1:
        yield f"From the module `{name.rpartition('.')[0]}`."
    yield from _prose(parts[""])
    if "Args" in parts:
        rows = ((f"`{key.replace(', ', '`, `')}`", text) for key, text in items(parts["Args"]))
        yield _table(["Argument", "Means"], rows)
    if inspect.isclass(thing) and issubclass(thing, OptionRecord):
        more = attributes(thing)
        rows = (
            (f"`{key}`", f"`{it.field.default!r}`", f"{it.help} {more.get(key, '')}", it.takes)
            for key, it in thing.declared().items()
        )
        yield _table(["Keyword", "Default", "Means", "Takes"], rows)
    elif inspect.isclass(thing) and (own := attributes(thing)):
        yield _table(["Attribute", "Is"], ((f"`{key}`", text) for key, text in own.items()))
    if "Returns" in parts:
        yield f"**Returns:** {parts['Returns']}"
    for error, when in items(parts.get("Raises", "")):
        yield f"**Raises** `{error}`: {' '.join(when.split())}"
    if "Example" in parts:
        yield from _prose(parts["Example"])


def render() -> str:
    chapters = {title: dict(entries(names)) for title, names in CHAPTERS.items()}
    anchors = {
        short(name): anchor(_heading(name, thing))
        for chapter in chapters.values()
        for name, thing in chapter.items()
    }

    def linked(block: str) -> str:
        if block.startswith("```"):
            return block
        block = re.sub(r"\bdocs/(\w+\.md)", r"[\1](\1)", block)
        return re.sub(r"(?<!^\| )`([\w.]+)`", link, block, flags=re.M)

    def link(code: re.Match[str]) -> str:
        return f"[{code[0]}](#{anchors[code[1]]})" if code[1] in anchors else code[0]

    contents = (
        (title, ", ".join(f"`{short(name)}`" for name in chapter if "." not in short(name)))
        for title, chapter in chapters.items()
    )
    blocks = [*_prose(OPENING), _table(["For", "See"], contents)]
    for title, chapter in chapters.items():
        blocks += [f"## {title}", *(x for entry in chapter.items() for x in _entry(*entry))]
    return "\n\n".join(map(linked, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
