"""How an option is declared. Keywords, columns, form fields, API arguments, help texts and
provenance all follow from the fields of `Options` and `Circumstances`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, ValidationError
from pydantic.fields import FieldInfo

from dq.errors import InputError, option
from dq.imagery.sources import shown

File = Annotated[
    str | Path | None,
    PlainSerializer(lambda file: Path(shown(file)).name, when_used="json-unless-none"),
]
"""A vector file. Provenance keeps its name alone, since folders say who and where the user is."""


def declare(label: str, help: str, default: object = None, **details: Any) -> Any:
    """An option's field. `details` are `Declaration`'s other attributes, and `Field`'s limits."""
    own: dict[str, Any] = {"label": label, "help": help}
    own |= {key: details.pop(key) for key in ("advice", "public", "percent") if key in details}
    if "ge" in details and "le" in details:
        own.setdefault("advice", f"a number from {details['ge']:,} to {details['le']:,}")
    return Field(default, json_schema_extra=own, **details)


@dataclass(frozen=True)
class Declaration:
    label: str
    help: str
    field: FieldInfo
    advice: str = ""
    """Completes "Give ..." when a value is refused. A flag, a file and a range need none."""
    public: bool = True
    """Whether a visitor to the web app may set it."""
    percent: bool = False
    """A share that the page asks for in percent."""

    @property
    def kind(self) -> type:
        """`Path`, `bool`, `int`, `float`, `tuple` or `str`."""
        types = [get_origin(each) or each for each in self._types]
        return next((kind for kind in (Path, bool, int, float, tuple) if kind in types), str)

    @property
    def choices(self) -> list[str]:
        return [x for each in self._types if get_origin(each) is Literal for x in get_args(each)]

    @property
    def takes(self) -> str:
        """The values that it accepts, in words."""
        plain = {Path: "a file's path", bool: "True or False"}.get(self.kind)
        advice = self.advice or plain or " or ".join(self.choices)
        return advice + ", with no fraction" * (self.kind is int)

    @property
    def _types(self) -> tuple[Any, ...]:
        return self.field.annotation, *get_args(self.field.annotation)


class OptionRecord(BaseModel):
    """`model_dump(mode="json")` is the provenance. `exclude=True` keeps an option out of
    it and out of a batch's columns."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def declared(cls) -> dict[str, Declaration]:
        extras: dict[str, Any] = {name: x.json_schema_extra for name, x in cls.model_fields.items()}
        return {k: Declaration(field=cls.model_fields[k], **x) for k, x in extras.items() if x}

    @classmethod
    def among(cls, keywords: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in keywords.items() if name in cls.model_fields}

    @classmethod
    def checked(cls, **keywords: object) -> Self:
        """Makes the record from your values, having checked them.

        Args:
            **keywords: Any of its options. None and "" mean not given.

        Raises:
            InputError: A keyword is unknown, or a value cannot be used.
        """
        require_known(keywords, cls.declared())
        given = {name: x for name, x in keywords.items() if x is not None and str(x)}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            value = repr(given[name])
            if "\n" in value:  # A table or an array.
                value = f"A {type(given[name]).__name__}"
            raise InputError(
                f"{value} is not a usable value for {option(name)}. "
                + cls._advice(name, given[name])
            ) from None

    @classmethod
    def _advice(cls, name: str, value: object) -> str:
        return f"Give {cls.declared()[name].takes}."

    def files(self) -> list[str | Path]:
        values = (getattr(self, name) for name, x in self.declared().items() if x.kind is Path)
        return list(filter(None, values))


def require_known(keywords: Mapping[str, object], known: Mapping[str, Declaration]) -> None:
    if unknown := [name for name in keywords if name not in known]:
        raise InputError(f"{unknown[0]} is not an option. Choose from {', '.join(known)}.")
