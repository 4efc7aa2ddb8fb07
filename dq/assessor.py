"""The one way in: the command line, the web app and Python programs all call this."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Self

from dq.assessment import Assessment
from dq.imagery.arrays import Imagery, as_source
from dq.loss import Circumstances, LossModel
from dq.models.runtime import Networks, Precision
from dq.models.store import Location, locate
from dq.options import require_known
from dq.pipeline.options import Options, Progress
from dq.pipeline.scanning import sweep
from dq.pipeline.survey import survey
from dq.report.scan import Scan

OPTIONS = Options.declared() | Circumstances.declared()


@dataclass(frozen=True, repr=False)
class Assessor:
    """The three networks and the loss model, for assessing many pairs with one choice of models.

    Get one from `Assessor.from_pretrained`. It may serve several threads.

    Example:
        >>> assessor = dq.Assessor.from_pretrained()
        >>> same = assessor.assess(before, after, gsd_m=0.5)
        >>> same.report.buildings == assessment.report.buildings
        True
    """

    networks: Networks
    """The `screener`, `segmenter` and `grader`. Each loads on first use."""
    loss_model: LossModel
    """The `LossModel` that prices its results."""

    def __repr__(self) -> str:
        return f"<dq.Assessor at {self.networks.precision}>"

    @classmethod
    def from_pretrained(
        cls,
        models: Location | None = None,
        revision: str | None = None,
        precision: Precision = "auto",
    ) -> Self:
        """Finds the models, and returns an assessor that uses them.

        Args:
            models: A folder of `dq-*` folders, whose gaps dq's own models fill, or the Hub user or
                organisation that published all four. By default the environment's `DQ_MODELS`, or
                else dq's own.
            revision: A branch, tag or commit that all four Hub repos have. By default the latest.
            precision: "int8" runs the networks in ONNX Runtime, on the processor. "float32" runs
                them in PyTorch, on a GPU if there is one, and needs the extra `full`. "auto" is
                "int8", unless there are both that extra and a GPU, or a network has no activation
                ranges.

        Raises:
            ModelError: A model is missing, damaged or of a newer format.
        """
        loss_model = LossModel.from_pretrained(locate("loss", models, revision))
        return cls(Networks.open(models, revision, precision), loss_model)

    def assess(
        self,
        before: Imagery | None,
        after: Imagery,
        *,
        progress: Progress | None = None,
        **keywords: Any,
    ) -> Assessment:
        """Does what `assess` does, with these models, and returns the `Assessment`.

        Args:
            before, after, progress, **keywords: As for `assess`.
        """
        require_known(keywords, OPTIONS)
        given = Circumstances.checked(**Circumstances.among(keywords))
        options = Options.checked(**Options.among(keywords))
        first = nullcontext() if before is None else as_source(before, "before")
        with first as before, as_source(after, "after") as after:
            findings = survey(before, after, self.networks, options, progress)
        return Assessment(
            findings, given, self.loss_model, tuple(filter(None, (before, after, *options.files())))
        )

    def scan(
        self,
        image: Imagery,
        *,
        gsd_m: float | None = None,
        bands: Sequence[int] | str | None = None,
        progress: Progress | None = None,
    ) -> Scan:
        """Does what `scan` does, with these models, and returns the `Scan`.

        Args:
            image, gsd_m, bands, progress: As for `scan`.
        """
        options = Options.checked(gsd_m=gsd_m, bands=bands)
        with as_source(image, "image") as image:
            return Scan(sweep(image, self.networks.screener, options, progress), image)


def assess(
    before: Imagery | None,
    after: Imagery,
    *,
    models: Location | None = None,
    progress: Progress | None = None,
    **keywords: Any,
) -> Assessment:
    """Finds the buildings of one place, grades their damage and prices it.

    The two images may differ in format, size and resolution; dq aligns them. Nothing is saved until
    you call `Assessment.save`.

    Args:
        before: The place before the disaster: the path of an image or of a folder of tiles, a URL,
            a STAC item, a PIL image or a NumPy array. See docs/imagery.md. With `footprints`, it
            may be None.
        after: The same place after the disaster, in any of those forms.
        models: Other models than dq's own, as for `Assessor.from_pretrained`.
        progress: Called with the windows done and their total, as each is finished. It may raise,
            to cancel.
        **keywords: Any of the `Options` and the `Circumstances`. Pictures without coordinates want
            `gsd_m`, their metres per pixel, and a `country` for the prices.

    Returns:
        An `Assessment`.

    Raises:
        InputError: An image or an option cannot be used, the two show different places, or the
            dates look swapped.
        ModelError: A model is missing or damaged.

    Example:
        >>> assessment = dq.assess(before, after, gsd_m=0.5, country="USA", deaths=12)
        >>> assessment.report.buildings
        Counts(no_damage=..., minor=..., major=..., destroyed=..., not_assessed=...)
        >>> assessment.report.damage_share
        Estimate(value=..., low=..., high=...)

        With the buildings' outlines, one image is enough:

        >>> outlines = "town/synthetic_labels.geojson"
        >>> alone = dq.assess(None, town.after, gsd_m=0.5, footprints=outlines)
        >>> alone.report.buildings.assessed == len(town.buildings)
        True
    """
    return Assessor.from_pretrained(models).assess(before, after, progress=progress, **keywords)


def scan(
    image: Imagery,
    *,
    models: Location | None = None,
    gsd_m: float | None = None,
    bands: Sequence[int] | str | None = None,
    progress: Progress | None = None,
) -> Scan:
    """Ranks the parts of one image by the chance that they show a disaster.

    It says where to look in a wide or coarse scene. It needs no *before*, and grades no building.

    Args:
        image: The scene after the disaster, in any form that `assess` takes.
        models: Other models than dq's own, as for `Assessor.from_pretrained`.
        gsd_m: Metres per pixel. Without this or coordinates, dq takes 1 and warns.
        bands: The red, green and blue bands, as in `Options`.
        progress: Called with the parts done and their total. It may raise, to cancel.

    Returns:
        A `Scan`.

    Raises:
        InputError: The image or an option cannot be used.
        ModelError: A model is missing or damaged.

    Example:
        >>> ranking = dq.scan(after, gsd_m=0.5)
        >>> ranking.layer.columns["rank"]
        [1]
        >>> sorted(path.name for path in ranking.save("out/scan").glob("scan.*"))
        ['scan.geojson', 'scan.png']
    """
    return Assessor.from_pretrained(models).scan(image, gsd_m=gsd_m, bands=bands, progress=progress)
