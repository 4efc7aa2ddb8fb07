"""A pair's findings, priced."""

import json
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from dq.buildings.districts import read_districts
from dq.buildings.inventory import Buildings
from dq.checking import adapting, sampling
from dq.checking.sampling import Answer, Sample
from dq.checking.weakness import weakness_for
from dq.errors import InputError
from dq.grades import GRADES, Grade
from dq.imagery.grid import WGS84
from dq.imagery.sources import Source
from dq.loss import Circumstances, Damage, Losses, LossModel, country_at
from dq.loss.tags import read_tags
from dq.models.store import fingerprint
from dq.pipeline.findings import Findings
from dq.pipeline.options import Options
from dq.report import DISTRICT_FILES, FILES, STATE_FILE
from dq.report.districts import DistrictTable
from dq.report.edits import read_edits
from dq.report.grade_raster import write_grade_raster
from dq.report.layers import Layer, building_layer
from dq.report.opening import open_result
from dq.report.page import render_page
from dq.report.qgis import raster_style
from dq.report.schema import BuiltArea, Checked, Counts, Flood, Imagery, Provenance, Report, Totals
from dq.report.state import MOST_BYTES, State
from dq.report.wording import plural
from dq.staging import ELSEWHERE, foreign, staged
from dq.version import __version__

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """One place's buildings, with their grades and prices. `assess` makes one.

    Its `report` has the figures, and `Assessment.to_geopandas` gives each building.

    It never changes: each method that corrects or reprices it returns a new one, in which all the
    totals follow. None of them needs the images or the networks. A building's *id* is that of
    `buildings.csv`, counted from 1.
    """

    findings: Findings
    """What the networks found, before any price. Its layout may change, so prefer
    `Assessment.to_geopandas`."""
    given: Circumstances
    """The `Circumstances` that you gave."""
    loss_model: LossModel
    """The `LossModel` that prices it."""
    inputs: tuple[Source, ...] = ()
    """The files that it was made from, which saving never overwrites."""
    loss_revision: str | None = None
    """The revision of a loss model that came with a saved result, and so has no folder."""
    taken_back: frozenset[int] = frozenset()
    """The ids whose corrections were withdrawn on purpose, and may go from a saved folder too."""

    def __repr__(self) -> str:
        buildings = plural(len(self.findings.buildings), "building")
        return f"<dq.Assessment of {self.findings.after.name}: {buildings}>"

    @classmethod
    def load(cls, source: Source, most_bytes: int = MOST_BYTES) -> Self:
        """Reopens a saved result, of this or any earlier release.

        Its figures are the stored ones until it is changed. The loss model that it was saved with
        then prices it.

        Args:
            source: The folder that `Assessment.save` or `dq assess` wrote, or a zip of it.
            most_bytes: The most that a zip may unpack to.

        Raises:
            InputError: It is no result, is damaged, or is too large.

        Example:
            >>> reopened = dq.Assessment.load(assessment.save("out/town"))
            >>> reopened.report == assessment.report
            True
        """
        state = open_result(Path(source), most_bytes)
        parameters = state.loss_parameters
        model = LossModel(parameters) if parameters else LossModel.from_pretrained()
        loaded = cls(state.findings, state.given, model, loss_revision=state.loss_revision)
        # As cached properties, which no changed copy inherits.
        vars(loaded).update(report=state.report, repair_usd=state.repair_usd, storeys=state.storeys)
        return loaded

    def save(self, folder: Source, geopackage: bool = False) -> Path:
        """Writes the report, the buildings and the other files of docs/outputs.md.

        They appear whole or not at all, and replace those of an earlier result.

        Args:
            folder: It is made if need be.
            geopackage: Whether to write `buildings.gpkg` too.

        Returns:
            The folder, as a `Path`.

        Raises:
            InputError: Saving would overwrite an input or a file that dq did not write as it now
                is, or would erase corrections that this result lacks.

        Example:
            >>> folder = assessment.save("out/town", geopackage=True)
            >>> sorted(path.name for path in folder.glob("buildings.*"))
            ['buildings.csv', 'buildings.geojson', 'buildings.gpkg']
        """
        folder = Path(folder)
        names = files_in(folder, bool(self.findings.districts))
        with staged(folder, names, self.inputs) as scratch, ThreadPoolExecutor(1) as other_core:
            # Only this one: GDAL's and GEOS's wrappers change the warning filters of all threads.
            stored = other_core.submit(self.state.write, scratch / STATE_FILE)
            write_grade_raster(self.findings, scratch / "damage.tif")
            (scratch / "damage.qml").write_text(raster_style(), encoding="utf-8")
            if self.districts:
                self.districts.write(scratch)
            self._layer.write_geojson(scratch / "buildings.geojson")
            self._layer.write_csv(scratch / "buildings.csv")
            if geopackage:
                self._layer.write_geopackage(scratch / "buildings.gpkg")
            (scratch / "report.html").write_text(render_page(assessment=self), encoding="utf-8")
            report = self.report.model_dump_json(indent=2)
            (scratch / "report.json").write_text(report + "\n", encoding="utf-8")
            stored.result()
            require_corrections_kept(folder, self)
        return folder

    @property
    def state(self) -> State:
        """What `assessment.dq` holds. Its layout may change."""
        return State(
            findings=self.findings,
            given=self.given,
            loss_parameters=self.loss_model.parameters,
            loss_revision=self._loss_revision,
            report=self.report,
            repair_usd=self.repair_usd,
            storeys=self.storeys,
        )

    def repriced(self, **circumstances: object) -> Self:
        """Returns the same buildings, priced under other circumstances.

        Args:
            **circumstances: Any of the `Circumstances`. None removes one, and those not named stay.

        Raises:
            InputError: A keyword is unknown, or a value cannot be used.

        Example:
            >>> assessment.repriced(country="Chile", coverage=0.2).report.loss_scope
            'whole_event'
        """
        given = Circumstances.checked(**(self.given.model_dump() | circumstances))
        return self if given == self.given else replace(self, given=given)

    def regraded(self, corrections: Mapping[int, Grade | str | None] | Source) -> Self:
        """Returns the result with your own grades for buildings of your choice.

        They count for those buildings alone. To correct the totals for the rest too, use
        `Assessment.checked`.

        Args:
            corrections: A dictionary from id to a `Grade` or its name, in which None takes a
                correction back. Or the path of a table or vector file with `id` and `grade`, such
                as an edited `buildings.csv`, whose grades are taken where they differ.

        Raises:
            InputError: An id or a grade is unknown, or the file is of another result.

        Example:
            >>> corrected = assessment.regraded({1: "destroyed", 2: dq.Grade.MINOR})
            >>> corrected.report.provenance.corrected_buildings
            (1, 2)
            >>> corrected.regraded({1: None}).report.provenance.corrected_buildings
            (2,)
        """
        earlier = self.findings.buildings
        if isinstance(corrections, str | os.PathLike):
            corrections = read_edits(Path(corrections), earlier)
        _require_by_id(corrections)
        return self._with(earlier.regraded(corrections))

    def sample(self, size: int = sampling.USUAL_SIZE, seed: int | None = None) -> Sample:
        """Draws the buildings for you to grade by eye, for `Assessment.checked`.

        Args:
            size: How many. A larger sample of the same seed begins with the smaller, so a check can
                be extended. A small scene gives as many as it has.
            seed: A whole number from 0, which fixes the draw. By default that of the check so far,
                or else 0.

        Returns:
            A `Sample`.
        """
        return sampling.draw(self.findings.buildings, size, seed)

    def checked(self, sample: Sample, answers: Mapping[int, Answer]) -> Self:
        """Returns the result with its totals and their ranges corrected by your grades of a sample.

        docs/checking.md has the method, and what a check cannot see.

        Args:
            sample: What `Assessment.sample` drew from this result.
            answers: A dictionary from id to a `Grade`, its name or "cannot_tell". Answer in the
                sample's order; you may stop early. They add to earlier answers, and `regraded({id:
                None})` takes one back.

        Raises:
            InputError: The sample is of another result, an id is not in it, or an answer is no
                grade.

        Example:
            Here the synthetic town's true grades stand in for your eyes:

            >>> sample = assessment.sample(20)
            >>> points = assessment.to_geopandas().set_index("id").representative_point()
            >>> def look(point):
            ...     return town.grades[int(point.y), int(point.x)] or "cannot_tell"
            >>> checked = assessment.checked(sample, {n: look(points[n]) for n in sample.ids})
            >>> checked.report.check.buildings + checked.report.check.cannot_tell
            20
        """
        _require_by_id(answers)
        return self._with(sampling.answered(self.findings.buildings, sample, answers))

    def adapted(self) -> Self:
        """Returns the result with the other buildings graded again, by what your grades teach.

        The new grades are kept only if they do better in cross-validation. `Report.adaptation` says
        whether they did.

        Raises:
            InputError: You have graded fewer than 10 buildings, or have only mended errors and
                checked no sample, or the result comes from dq 0.1.0.

        Example:
            >>> checked.adapted().report.adaptation
            Gain(buildings=..., model_f1=..., adapted_f1=..., kept=...)
        """
        return self._with(adapting.adapted(self.findings.buildings, self.findings.scale.gsd_m))

    def _with(self, buildings: Buildings) -> Self:
        earlier = self.findings.buildings
        work = attrgetter("corrections", "check", "adaptation")
        if work(buildings) == work(earlier):
            return self
        taken_back = self.taken_back | (earlier.corrections.keys() - buildings.corrections.keys())
        findings = replace(self.findings, buildings=buildings)
        return replace(self, findings=findings, taken_back=taken_back)

    def by_districts(self, source: Source) -> Self:
        """Returns the result with totals for each district, in place of any earlier districts.

        Args:
            source: The path of a vector file of the districts' outlines, as in `Options`.

        Raises:
            InputError: The file cannot be read, or is of another place.

        Example:
            >>> import geopandas, pandas, shapely
            >>> halves = [shapely.box(0, 0, 256, 512), shapely.box(256, 0, 512, 512)]  # In pixels.
            >>> wards = geopandas.GeoDataFrame({"name": ["West", "East"]}, geometry=halves)
            >>> wards.to_parquet("wards.parquet")
            >>> table = pandas.DataFrame(checked.by_districts("wards.parquet").districts.columns)
            >>> table[["district", "badly_hit", "badly_hit_low", "badly_hit_high"]]
              district  badly_hit  badly_hit_low  badly_hit_high
            0     West  ...
            1     East  ...
        """
        if not Options.checked(districts=source).districts:
            raise InputError("No districts were given. Give a vector file's path.")
        options = self.findings.options.model_copy(update={"districts": source})
        districts = read_districts(source, self.findings.grid)
        findings = replace(self.findings, options=options, districts=districts)
        return replace(self, findings=findings, inputs=(*self.inputs, source))

    @cached_property
    def districts(self) -> DistrictTable | None:
        """The totals by district, or None if no districts were given. Its `columns` are those of
        `districts.csv`, as a dictionary that `pandas.DataFrame` takes."""
        return DistrictTable.of(self.findings, self._totals)

    def totals(self, rows: ArrayLike) -> Totals:
        """Totals any group of buildings, such as the schools.

        Args:
            rows: Their index in `Assessment.to_geopandas`, which is their ids less one.

        Returns:
            `buildings`, `damage_share`, `badly_hit` and `people_affected`, as in `Report`, and
            their `repair_usd`. The values of disjoint groups add up. The ranges do not, since each
            holds the errors that all buildings share.

        Raises:
            InputError: A row does not exist.

        Example:
            >>> large = assessment.to_geopandas().query("area_m2 > 200")
            >>> assessment.totals(large.index).repair_usd
            Estimate(value=..., low=..., high=...)
        """
        picked, count = np.asarray(rows), len(self.findings.buildings)
        if picked.dtype == bool or not np.isin(picked, np.arange(count)).all():
            raise InputError(
                f"Rows are whole numbers from 0 to {count - 1}. Give the index of some of the "
                "buildings of to_geopandas()."
            )
        return self._totals(np.unique(picked).astype(np.intp))

    def _totals(self, rows: NDArray[np.intp]) -> Totals:
        findings, exposure = self.findings, self.losses.exposure
        assert exposure is not None
        grades, assessed = findings.buildings.grades[rows], findings.buildings.among_assessed(rows)
        counts = {grade: int(np.count_nonzero(grades == grade)) for grade in Grade}
        if findings.estimator:
            counts |= zip(GRADES, findings.estimator.counts(assessed).tolist(), strict=True)
        return Totals(
            buildings=Counts(**{grade.key: count for grade, count in counts.items()}),
            damage_share=findings.share_of(rows),
            **vars(exposure.totals(assessed)),
        )

    def to_geopandas(self) -> "GeoDataFrame":
        """Returns the buildings as a `GeoDataFrame`, with the columns of docs/outputs.md.

        The outlines are in WGS 84, or in pixels if the images have no coordinates. An assessment
        also has `__geo_interface__`, which gives the same as GeoJSON.

        Example:
            >>> buildings = assessment.to_geopandas()
            >>> buildings[["id", "grade", "confidence", "repair_usd"]].head(1)
               id  grade  confidence  repair_usd
            0   1  ...
        """
        from geopandas import GeoDataFrame

        layer = self._layer
        # A user's own column may be called `geometry`.
        columns = {f"source_{n}" if n == "geometry" else n: c for n, c in layer.columns.items()}
        return GeoDataFrame(columns, geometry=layer.outlines, crs=WGS84 if layer.on_earth else None)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        return dict(json.loads(self._layer.geojson()))

    @cached_property
    def _layer(self) -> Layer:
        return building_layer(self.findings, self.repair_usd, self.storeys)

    @cached_property
    def _loss_revision(self) -> str | None:
        folder = self.loss_model.folder
        return fingerprint(folder) if folder else self.loss_revision

    @cached_property
    def losses(self) -> Losses:
        """The `Losses` behind the report's dollars, with each assessed building's value and
        residents."""
        findings, given = self.findings, self.given
        if given.country is None and findings.grid.crs:
            country = country_at(*findings.grid.to_crs(findings.grid.centre)[0])
            given = given.model_copy(update={"country": country})
        buildings, areas_m2 = findings.buildings, findings.areas_m2
        assessed, values_usd = buildings.assessed, buildings.values_usd
        kinds, storeys = read_tags(buildings.attributes, len(buildings))
        damage = Damage(
            grades=buildings.grades[assessed],
            probabilities=buildings.probabilities[assessed],
            areas_m2=None if areas_m2 is None else areas_m2[assessed],
            values_usd=None if values_usd is None else values_usd[assessed],
            damage_share=findings.damage_share,
            built_area_loss=findings.built_area_loss,
            supposed_areas_m2=buildings.areas_px[assessed] * findings.scale.gsd_m**2,
            kinds=kinds[assessed],
            storeys=storeys[assessed],
            estimator=findings.estimator,
        )
        return self.loss_model.price(damage, given)

    @cached_property
    def repair_usd(self) -> NDArray[np.float64]:
        """An array of each building's repair cost, in the order of the ids; NaN where unknown."""
        return self._of_all(self.losses.repair_usd)

    @cached_property
    def storeys(self) -> NDArray[np.float64]:
        """An array of the storeys that each building was priced with; NaN where not assessed."""
        return self._of_all(self.losses.exposure.storeys[:, 0] if self.losses.exposure else None)

    def _of_all(self, of_assessed: NDArray[np.float64] | None) -> NDArray[np.float64]:
        each = np.full(len(self.findings.buildings), np.nan)
        if of_assessed is not None:
            each[self.findings.buildings.assessed] = of_assessed
        return each

    @cached_property
    def report(self) -> Report:
        """The figures, as a `Report`."""
        findings, losses = self.findings, self.losses
        totals = self._totals(np.arange(len(findings.buildings)))
        about_districts = findings.districts.warnings if findings.districts else ()
        check, adaptation = Checked.of(findings.buildings), findings.buildings.adaptation
        gsd_m, built_area = round(findings.scale.gsd_m, 4), None
        if findings.pixel_area_m2 and findings.assessed_share and findings.before:
            before, after = (round(px * findings.pixel_area_m2) for px in findings.intact_px)
            built_area = BuiltArea(before=before, after=after)
        return Report(
            imagery=Imagery(
                gsd_m=gsd_m if findings.scale.known else None,
                supposed_gsd_m=None if findings.scale.known else gsd_m,
                shift_px=(round(findings.shift_px[0], 2), round(findings.shift_px[1], 2)),
                assessed_share=round(findings.assessed_share, 4),
                coordinates="WGS 84" if findings.grid.crs else "pixels",
            ),
            disaster_probability=findings.disaster_probability,
            built_area_m2=built_area,
            built_area_loss=findings.built_area_loss,
            buildings=totals.buildings,
            damage_share=totals.damage_share,
            networks_disagree=findings.contradicted,
            flood=Flood.of(findings),
            badly_hit=totals.badly_hit,
            people_affected=totals.people_affected,
            building_damage_usd=totals.repair_usd,
            event_loss_usd=losses.event_loss_usd,
            dollar_year=losses.dollar_year,
            loss_scope=losses.loss_scope,
            scope_note=losses.scope_note,
            severity=losses.severity,
            check=check,
            weakness=None if check else weakness_for(self.given.hazard, findings.weaknesses),
            adaptation=adaptation.gain if adaptation else None,
            provenance=self._provenance(),
            warnings=(
                *findings.warnings,
                *about_districts,
                *losses.warnings,
                *self._about_loss_model(),
            ),
        )

    def _provenance(self) -> Provenance:
        findings, revision = self.findings, self._loss_revision
        return Provenance(
            **findings.options.model_dump(mode="json"),
            dq_version=__version__,
            before=findings.before,
            after=findings.after,
            corrected_buildings=tuple(sorted(findings.buildings.corrections)),
            models={**findings.models, **({"loss": revision} if revision else {})},
            precision=findings.precision,
            costs=self.losses.assumptions,
        )

    def _about_loss_model(self) -> Iterator[str]:
        """Only the findings of dq 0.1.0 name a loss model: they did not bring it with them."""
        if (first := self.findings.models.get("loss")) not in (None, self._loss_revision):
            yield (
                f"Loss model {self._loss_revision} priced this result again. Its first figures "
                f"came from loss model {first}, which dq 0.1.0 did not save with them."
            )


def _require_by_id(grades: object) -> None:
    """A list or a pandas column may count from 0, and would then grade each one's neighbour."""
    if not isinstance(grades, Mapping):
        raise InputError(
            f"A {type(grades).__name__} does not say which building has which grade. "
            "Give a dictionary from id to grade."
        )


def files_in(folder: Path, districts: object) -> list[str]:
    """Those that a result replaces. Without `districts`, it spares a user's own files of them."""
    spared = [] if districts else foreign(folder, DISTRICT_FILES)
    return [name for name in FILES if folder / name not in spared]


def require_corrections_kept(folder: Path, successor: Assessment | None = None) -> None:
    """Raises if saving `successor`, or else a new assessment, would erase a user's corrections.

    A successor may correct the same buildings otherwise, or have taken their corrections back.
    """
    if not (folder / "report.json").exists():
        return
    if not (ids := Report.read(folder / "report.json").provenance.corrected_buildings):
        return
    if successor and set(ids) <= {*successor.taken_back, *successor.findings.buildings.corrections}:
        rows = np.array(ids) - 1
        old, new = (x.findings.buildings.outlines[rows] for x in (open_result(folder), successor))
        if shapely.dwithin(old, shapely.point_on_surface(new), 1).all():
            return
    raise InputError(
        f"{folder} holds corrections to {plural(len(ids), 'building')}, which would be lost. "
        f"Change that result with dq update or Assessment.load, or choose {ELSEWHERE}."
    )
