"""How to read and survey a pair."""

from collections.abc import Callable

from pydantic import field_validator

from dq.options import File, OptionRecord, declare

Progress = Callable[[int, int], object]
"""Told the windows done and their total. It may raise, to cancel."""


class Options(OptionRecord):
    """How to read the images and what to grade. Changing one takes a new run of the networks.

    Give them to `assess` as keywords. A vector file is the path of a GeoJSON, GeoPackage, Shapefile
    or another format of docs/imagery.md; for a picture without coordinates, its shapes are in
    pixels.
    """

    gsd_m: float | None = declare(
        "Pixel size (m)",
        "Metres per pixel, if the image does not say.",
        advice="the metres per pixel, such as 0.5",
        ge=0.005,
    )
    """Without this or coordinates, dq guesses it and warns. Assessing needs 2 m or finer."""
    footprints: File = declare("Outlines to grade", "A vector file of the buildings to grade.")
    """They replace those that dq would find, and their columns are kept."""
    aoi: File = declare("Area to assess", "A vector file of the area to assess.")
    """By default, all that the images show."""
    bands: tuple[int, ...] | None = declare(
        "Bands", "The red, green and blue bands, such as 5,3,2.", advice="numbers, such as 5,3,2"
    )
    """They count from 1, and are needed only where a file has over three, unnamed."""
    same_place: bool = declare("Same place", "Go on even if the two do not look alike.", False)
    """Otherwise dq refuses, since two different places would look like total destruction."""
    cascade: bool = declare("Cascade", "Grade only the ground that the screener flags.", False)
    """The rest is reported as not assessed. This saves time, and misses some damage."""
    # Not public, because the app's limit on ground is a count of windows.
    window_px: int | None = declare(
        "Window", "The side of each square that is graded at once.", ge=256, le=4096, public=False
    )
    """It is in pixels of 0.5 m, and by default the grader's own: 1024."""
    scheduler: str | None = declare(
        "Scheduler",
        "A Dask scheduler's address, to share the work among its workers.",
        advice="an address, such as tcp://127.0.0.1:8786",
        public=False,
        exclude=True,
    )
    """It needs the `dask` extra. The result is that of one process."""
    keep_order: bool = declare("Keep order", "Go on even if the dates look swapped.", False)
    """Otherwise dq refuses, since a swapped pair would read as no damage."""
    districts: File = declare("Districts", "A vector file of the districts to give totals for.")
    """The totals are in `Assessment.districts`."""

    @field_validator("bands", mode="before")
    @classmethod
    def _typed_bands(cls, bands: object) -> object:
        return bands.replace(",", " ").split() if isinstance(bands, str) else bands
