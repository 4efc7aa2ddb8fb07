"""Grades that a user edited in a spreadsheet or a GIS."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from dq.buildings.features import read_features
from dq.buildings.inventory import Buildings
from dq.errors import InputError
from dq.grades import Grade
from dq.imagery.sources import local_file
from dq.tables import name_key, read_table

_REQUIRED, _OPTIONAL = ("id", "grade"), ("model_grade", "adapted_grade", "corrected")
_VECTOR_SUFFIXES = (".geojson", ".json", ".gpkg", ".shp", ".zip", ".fgb", ".parquet")


def read_edits(path: Path, buildings: Buildings) -> dict[int, Grade | None]:
    """The grades that differ from `buildings`; None where one goes back to the model's."""
    listed: dict[int, Grade] = {}
    parse = cache(Grade.parse)  # A city's table repeats five words.
    for place, (typed, grade_text, model_text, adapted_text, corrected) in _rows(path):
        if not grade_text:
            continue
        try:
            number, grade = parse_id(typed), parse(grade_text)
            by_model = int(buildings.model_grades[buildings.row(number)])
            if model_text and parse(model_text) != by_model:
                raise InputError("Its model_grade is not this result's. Give this result's file.")
            # A row saved before its building was corrected must not undo that. Excel spells
            # False in the user's language.
            written = parse(adapted_text) if adapted_text else by_model
            if grade == written and corrected.lower().startswith(("0", "fa")):
                continue
            if listed.setdefault(number, grade) != grade:
                raise InputError(f"Building {number} has two grades. Remove one.")
        except InputError as error:
            raise InputError(f"{path}, {place}: {error.message}") from None
    predicted = buildings.predicted[0]
    answered = set(buildings.check.ids if buildings.check else ())
    return {
        number: None if grade == predicted[number - 1] and number not in answered else grade
        for number, grade in listed.items()
        if grade != buildings.grades[number - 1]
    }


def _rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    names = *_REQUIRED, *_OPTIONAL
    if path.suffix.lower() not in _VECTOR_SUFFIXES:
        for row in read_table(path, _REQUIRED, _OPTIONAL).rows:
            if not row.is_total:
                yield f"line {row.line}", [row[name] for name in names]
        return
    features = read_features(local_file(path))
    columns = {name_key(name): cells for name, cells in features.columns.items()}
    if len(features.geometries) and (missing := [n for n in _REQUIRED if n not in columns]):
        raise InputError(f"{path} lacks a column: {missing[0]}. Add or rename it.")
    blank = [None] * len(features.geometries)
    rows = zip(*(columns.get(name_key(name), blank) for name in names), strict=True)
    for count, cells in enumerate(rows, 1):
        yield f"feature {count}", ["" if cell is None else str(cell).strip() for cell in cells]


def parse_id(text: str) -> int:
    """A spreadsheet may show 1234 as `1,234`, `1 234` or `1234.0`."""
    match = re.fullmatch(r"([1-9]\d{0,2}(?:\W\d{3}){1,2}|\d{1,9})(?:[.,]0{1,2})?", text)
    if not match:
        raise InputError(f"{text!r} is no building's id. Give its number.")
    return int(re.sub(r"\W", "", match[1]))
