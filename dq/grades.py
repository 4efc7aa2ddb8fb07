"""The damage scale: xBD's four grades, and the codes of `damage.tif`."""

import re
from enum import IntEnum

from dq.errors import InputError


class Grade(IntEnum):
    """A building's state, on the scale of the xBD dataset. Its value is its code in `damage.tif`.

    Major and destroyed together are called *badly hit*.

    Example:
        >>> dq.Grade.parse("major-damage")
        <Grade.MAJOR: 3>
        >>> dq.Grade.NO_DAMAGE.key, dq.Grade.NO_DAMAGE.label
        ('no_damage', 'No damage')
    """

    NO_DAMAGE = 1
    """1: no damage shows from above."""
    MINOR = 2
    """2: partly burnt, cracked, missing some of its roof, or with water around it."""
    MAJOR = 3
    """3: its roof or walls have partly fallen, or it stands in water or mud."""
    DESTROYED = 4
    """4: collapsed, burnt out, buried or gone."""
    NOT_ASSESSED = 255
    """255: it could not be seen well enough, so it is neither damaged nor intact."""

    @classmethod
    def parse(cls, given: object) -> "Grade":
        """Reads a grade as a person or a file may spell it.

        Args:
            given: Its key, its label, its code or xBD's name for it, in any case.

        Raises:
            InputError: It names no grade.
        """
        text = re.sub(r"[\s_-]+", "_", str(given).strip().lower())
        for grade in cls:
            if text in (grade.key, XBD_SUBTYPES[grade].replace("-", "_"), str(grade.value)):
                return grade
        raise InputError(f"{given!r} is no grade. Give one of {', '.join(g.key for g in cls)}.")

    @property
    def key(self) -> str:
        """The spelling in JSON, such as `no_damage`."""
        return self.name.lower()

    @property
    def label(self) -> str:
        """The spelling for readers, such as `No damage`."""
        return self.key.replace("_", " ").capitalize()


NO_BUILDING = 0
GRADES = (Grade.NO_DAMAGE, Grade.MINOR, Grade.MAJOR, Grade.DESTROYED)
"""The order of every four-column array of grade probabilities."""
HEAVY = (Grade.MAJOR, Grade.DESTROYED)
"""The grades that count towards `damage_share`."""
XBD_SUBTYPES = {
    Grade.NO_DAMAGE: "no-damage",
    Grade.MINOR: "minor-damage",
    Grade.MAJOR: "major-damage",
    Grade.DESTROYED: "destroyed",
    Grade.NOT_ASSESSED: "un-classified",
}
COLOURS = {
    Grade.NO_DAMAGE: "#56b4e9",
    Grade.MINOR: "#f0e442",
    Grade.MAJOR: "#e69f00",
    Grade.DESTROYED: "#b2182b",
    Grade.NOT_ASSESSED: "#8c8c8c",
}
"""The grades differ in lightness as well as hue, for readers who are colour-blind."""
