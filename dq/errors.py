"""The errors that dq raises on purpose. Each message names the input, the cause and the way out."""

import re
from collections.abc import Callable

Naming = Callable[[str, str], str]
"""An interface's words for an option, from its Python keyword and a value's `repr`, or ""."""


def option(keyword: str, value: object = None) -> str:
    """Stands for an option in an error's message, until an interface puts it in its own words.

    `f"Use {option('same_place', True)}."` comes to `--same-place` on the command line, and to
    `same_place=True` in Python. The mark is NUL, which no path and no `repr` holds. A warning is
    stored and read anywhere, so it takes plain words instead: "the pixel size".
    """
    return f"\0{keyword}={'' if value is None else repr(value)}\0"


def in_python(keyword: str, value: str) -> str:
    if keyword == "out":  # No keyword: each function takes its folder by position.
        return "output folder"
    return f"{keyword}={value}" if value else keyword


def as_typed(value: str) -> str:
    """A `repr` as it is typed outside Python: `[3, 2, 1]` as `3,2,1`."""
    return value.strip("[]()'").replace(", ", ",")


def short_name(keyword: str) -> str:
    """A keyword less its unit, as a flag spells it and a column may."""
    return re.sub(r"_(m|usd)$", "", keyword)


class DqError(Exception):
    """Something that the user can put right, and the base of dq's other errors.

    Its text names the input, the cause and the way out. The command line prints it, and exits with
    status 2.

    Example:
        >>> try:
        ...     dq.assess(before, after, hazard="meteor")
        ... except dq.DqError as error:
        ...     print(error)
        'meteor' is not a usable value for hazard. Give one of earthquake, tsunami, ...
    """

    @property
    def message(self) -> str:
        """The text with its options not yet worded, to be quoted in another `DqError`."""
        return super().__str__()

    def worded(self, naming: Naming) -> str:
        """The text with each option in your own interface's words. `str(error)` uses Python's.

        Args:
            naming: Takes an option's keyword and the `repr` of its value, or "" if the text names
                no value, and returns the words for them.
        """
        return re.sub(r"\0(\w+)=([^\0]*)\0", lambda mark: naming(mark[1], mark[2]), self.message)

    def __str__(self) -> str:
        return self.worded(in_python)


class InputError(DqError):
    """A file or a value that dq cannot use."""


class ModelError(DqError):
    """A model folder or Hub repo that is missing, damaged or of a newer format."""


class ExtraError(DqError, ImportError):
    """Something that needs the extra `full`, such as training, in an install without it."""
