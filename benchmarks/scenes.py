"""The figures of docs/accuracy.md and docs/speed.md, from the real imagery in DQ_DATA.

python -m benchmarks.scenes forms | alignment | bent | cloud | memory | cascade
"""

import itertools
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
import rasterio
import shapely
import typer
from affine import Affine
from rasterio.windows import Window

import dq
from benchmarks.disguises import labelled, warped
from benchmarks.forms import CLEAN, FORMS, GSD_M, PLACE, UTM, picture, to_clean
from benchmarks.timing import alone, peak_mib, processor
from dq.datasets.tiles import Tile, find_tiles, read_labels
from dq.grades import HEAVY, Grade
from dq.imagery.alignment import Alignment, align
from dq.imagery.grid import apply, to_matrix
from dq.imagery.pair import open_dates
from dq.imagery.raster import read_image

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)
_SIDE_PX = 1024
_BUILT_UP = 10  # Buildings in a tile.
_MOST_SHIFT_PX = 40


def _data(part: str) -> Path:
    return Path(os.environ["DQ_DATA"], part)


def _pixels(tile: Tile) -> tuple[np.ndarray, np.ndarray]:
    return read_image(tile.before).pixels, read_image(tile.after).pixels


def _count(tile: Tile, *grades: Grade) -> int:
    return int(np.isin(read_labels(tile).building_grades, grades or list(Grade)).sum())


def held_out(least_buildings: int = 0) -> list[Tile]:
    return [tile for tile in find_tiles(_data("xbd/test")) if _count(tile) >= least_buildings]


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@app.command()
def forms() -> None:
    """The test pair with the most of both heavy and no damage, in every form."""
    tile = max(held_out(), key=lambda t: min(_count(t, *HEAVY), _count(t, Grade.NO_DAMAGE)))
    assessor, dates = dq.Assessor.from_pretrained(), _pixels(tile)
    print(f"{tile.name}\n| Form | Damage share | Difference | Buildings | Also found | Moved, m |")
    clean = None
    for name, form in {"clean": CLEAN, **FORMS}.items():
        with _scratch() as folder:
            findings = assessor.assess(*form.save(folder, *dates), **form.options).findings
        centres = shapely.get_coordinates(shapely.centroid(findings.buildings.outlines))
        centres, share = to_clean(centres, findings.grid), findings.damage_share.value
        clean = clean or (centres, share)
        apart_m = GSD_M * np.linalg.norm(clean[0][:, None] - centres, axis=2).min(axis=1)
        print(
            f"| {name} | {share:.3f} | {share - clean[1]:+.3f} | {len(centres)} "
            f"| {np.mean(apart_m < 3):.0%} | {np.median(apart_m):.2f} |",
            flush=True,
        )


def _aligned(before: Path, after: Path) -> Alignment | None:
    with open_dates(before, after) as dates:
        try:
            return align(*dates, None, same_place=False)
        except dq.InputError:
            return None


@app.command()
def alignment() -> None:
    """Refusals, and the recovery of known moves. It uses no network."""
    tiles = {
        part: find_tiles(_data(part)) for part in ("xbd/train", "xbd/test", "scenes/turkey_graded")
    }
    sets = {name: [(tile.before, tile.after) for tile in some] for name, some in tiles.items()}
    for name in ("construction", "beirut", "turkey_pleiades"):
        befores = sorted(_data(f"scenes/{name}").glob("*before.*"))
        sets[name] = [(b, b.with_name(b.name.replace("before", "after"))) for b in befores]
    for name, pairs in sets.items():
        refused = sum(_aligned(*pair) is None for pair in pairs)
        print(f"{name}: {refused} of {len(pairs)} refused", flush=True)

    towns = held_out(_BUILT_UP)
    mixed = [
        (a.before, towns[(n + k) % len(towns)].after)
        for n, a in enumerate(towns)
        for k in (1, 2, 3, 7)
    ]
    refused = sum(_aligned(*pair) is None for pair in mixed)
    print(f"two different built-up places: {refused} of {len(mixed)} refused", flush=True)
    with _scratch() as folder:
        refused = sum(_aligned(*_labelled(folder, pair)) is None for pair in mixed)
    print(f"the same, with one logo and caption: {refused} of {len(mixed)} refused", flush=True)

    rng, errors_px = np.random.default_rng(0), {"shifted": [], "also turned and scaled": []}
    centre = Affine.translation(_SIDE_PX / 2, _SIDE_PX / 2)
    for tile in held_out():
        after, own = read_image(tile.after).pixels, _places(tile.before, tile.after)
        shifts = [
            Affine.translation(*s) for s in rng.uniform(-_MOST_SHIFT_PX, _MOST_SHIFT_PX, (3, 2))
        ]
        turn = Affine.rotation(rng.uniform(-10, 10)) @ Affine.scale(rng.uniform(0.87, 1.15))
        turned = [shifts[0] @ centre @ turn @ ~centre]
        for errors, moves in zip(errors_px.values(), (shifts, turned), strict=True):
            errors += [_error_px(tile.before, after, move, own) for move in moves]
    for name, errors in errors_px.items():
        within = ", ".join(f"{np.sum(np.less_equal(errors, px))} within {px} px" for px in (1.5, 4))
        print(f"{name}: of {len(errors)}, {within}; median {np.median(errors):.2f} px")


def _labelled(folder: Path, pair: tuple[Path, Path]) -> list[Path]:
    dates = zip(("before", "after"), pair, strict=True)
    return [
        picture(folder / name, labelled(read_image(path).pixels), ".tif") for name, path in dates
    ]


def _error_px(before: Path, after: np.ndarray, move: Affine, own: np.ndarray | None) -> float:
    """The mean over four points. The truth is the pair's `own` places, and then the move."""
    half = Affine.translation(0.5, 0.5)  # OpenCV counts from pixel centres.
    moved = cv2.warpAffine(
        after, to_matrix(~half @ move @ half), after.shape[1::-1], flags=cv2.INTER_CUBIC
    )
    with _scratch() as folder:
        found = _places(before, picture(folder / "after", moved, ".tif"))
    if found is None or own is None:
        return np.inf
    return float(np.linalg.norm(found - apply(move, own), axis=1).mean())


def _places(before: Path, after: Path) -> np.ndarray | None:
    """Where four points of BEFORE are found in AFTER."""
    points = _SIDE_PX * np.array(list(itertools.product((0.25, 0.75), repeat=2)))
    with open_dates(before, after) as dates, suppress(dq.InputError):
        return align(*dates, None, same_place=False).locate(points)
    return None


@app.command()
def bent() -> None:
    """The share of each built-up test pair, as it is and with *after* bent by up to 15 px."""
    assessor, changes = dq.Assessor.from_pretrained(), []
    for seed, tile in enumerate(held_out(_BUILT_UP)):
        with _scratch() as folder:
            after = picture(folder / "after", warped(_pixels(tile)[1], seed), ".tif")
            shares = [
                assessor.assess(tile.before, path, gsd_m=GSD_M).findings.damage_share.value
                for path in (tile.after, after)
            ]
        changes.append(abs(shares[1] - shares[0]))
        print(f"{tile.name}: {shares[0]:.3f}, bent {shares[1]:.3f}", flush=True)
    print(
        f"{np.sum(np.less_equal(changes, 0.04))} of {len(changes)} within 0.04; "
        f"median {np.median(changes):.3f}, worst {max(changes):.3f}"
    )


def _covers() -> dict[str, np.ndarray]:
    """The real cloud is a strip of one xBD image, mirrored to fill a tile."""
    clouded = read_image(_data("xbd/train/images/guatemala-volcano_00000002_post_disaster.jpg"))
    real = np.pad(clouded.pixels[:700, :200], ((0, 324), (0, 824), (0, 0)), "symmetric")
    billows = np.random.default_rng(0).normal(165, 15, (12, 12, 1)) * [1.04, 1, 0.95]
    smoke = cv2.resize(billows, real.shape[:2], interpolation=cv2.INTER_CUBIC).astype(np.uint8)
    return {"black": np.zeros_like(real), "real cloud": real, "synthetic smoke": smoke}


@app.command()
def cloud() -> None:
    """Buildings left out of clear test pairs; then the right half of *after* is covered."""
    assessor, clear, left_out, imaged = dq.Assessor.from_pretrained(), {}, 0, 0
    for tile in held_out(1):
        findings = clear[tile] = assessor.assess(tile.before, tile.after, gsd_m=GSD_M).findings
        both = findings.preview.before.any(axis=2) & findings.preview.after.any(axis=2)
        boxes = shapely.bounds(findings.buildings.outlines).astype(int)
        shown = np.array([both[y0:y1, x0:x1].mean() > 0.98 for x0, y0, x1, y1 in boxes], bool)
        left_out, imaged = (
            left_out + (shown & ~findings.buildings.assessed).sum(),
            imaged + shown.sum(),
        )
    print(f"clear: {left_out} of {imaged} buildings imaged on both dates were not assessed")

    towns = held_out(_BUILT_UP)
    for name, cover in _covers().items():
        false_px, built_px, worst, refused, unassessed = 0, 0, 0, 0, []
        for tile in towns:
            after = _pixels(tile)[1].copy()
            after[:, _SIDE_PX // 2 :] = cover[:, _SIDE_PX // 2 :]
            with _scratch() as folder:
                covered = picture(folder / "after", after, ".tif")
                findings = assessor.assess(
                    tile.before, covered, gsd_m=GSD_M, same_place=True
                ).findings
                refused += _aligned(tile.before, covered) is None
            buildings, earlier = findings.buildings, clear[tile].grade_map()
            under = shapely.bounds(buildings.outlines)[:, 0] + findings.shift_px[0] >= _SIDE_PX / 2
            unassessed += list(~buildings.assessed[under])
            heavy = np.isin(findings.grade_map(), HEAVY)
            false = heavy & ~np.isin(earlier, HEAVY)
            false[:, _SIDE_PX // 2 :] = heavy[:, _SIDE_PX // 2 :]
            area_px = buildings.areas_px[buildings.assessed].sum()
            false_px, built_px = false_px + false.sum(), built_px + area_px
            worst = max(worst, false.sum() / max(area_px, 1))
        print(
            f"{name}: false damage {false_px / built_px:.3f} (worst pair {worst:.3f}); "
            f"{sum(unassessed)} of {len(unassessed)} covered buildings not assessed; "
            f"{refused} needed --same-place",
            flush=True,
        )


def _mosaic(folder: Path, tiles: Sequence[Tile], across: int) -> tuple[Path, Path]:
    """A square GeoTIFF pair of the tiles in turn, each with its own offset taken out."""
    paths = folder / f"before_{across}.tif", folder / f"after_{across}.tif"
    side = across * _SIDE_PX
    layout = {"width": side, "height": side, "count": 3, "dtype": "uint8", "tiled": True}
    layout |= {"compress": "deflate", "predictor": 2, "crs": UTM, "transform": PLACE}
    with (
        rasterio.open(paths[0], "w", **layout) as first,
        rasterio.open(paths[1], "w", **layout) as second,
    ):
        for start, tile in enumerate(tiles[: across**2]):
            view = Affine.identity(), _SIDE_PX, _SIDE_PX
            with open_dates(tile.before, tile.after) as (before, after):
                dates = before.sample(*view), align(before, after, GSD_M, True).sample(after, *view)
            for place in range(start, across**2, len(tiles)):
                row, column = divmod(place, across)
                window = Window(column * _SIDE_PX, row * _SIDE_PX, _SIDE_PX, _SIDE_PX)
                for file, date in zip((first, second), dates, strict=True):
                    file.write(date.pixels.transpose(2, 0, 1), window=window)
    return paths


def town_and_country(folder: Path, across: int) -> tuple[Path, Path]:
    """A scene whose upper half is of built-up test pairs, and whose lower half is of the others."""
    town = held_out(_BUILT_UP)
    halves = town, [tile for tile in held_out() if tile not in town]
    tiles = [itertools.islice(itertools.cycle(half), across**2 // 2) for half in halves]
    return _mosaic(folder, list(itertools.chain(*tiles)), across)


def _warm_assessor() -> dq.Assessor:
    assessor = dq.Assessor.from_pretrained()
    for runner in assessor.networks.all:
        runner.load()
    return assessor


def _whole_run(pair: tuple[Path, Path], window_px: int | None = None) -> tuple[float, float, int]:
    """Seconds to assess and save, the process's peak MiB, and the buildings."""
    assessor = _warm_assessor()
    with _scratch() as folder:
        started = time.perf_counter()
        assessment = assessor.assess(*pair, window_px=window_px)
        assessment.save(folder)
        return time.perf_counter() - started, peak_mib(), len(assessment.findings.buildings)


@app.command()
def memory(across: int = 10) -> None:
    """Nine test pairs as a small and as a large scene, and the small one in other windows."""
    tiles = held_out(_BUILT_UP)[::3][:9]
    print(f"{processor()}\n| Megapixels | Window | Seconds per megapixel | Peak, MiB | Buildings |")
    with _scratch() as folder:
        pairs = {side: alone(_mosaic, folder, tiles, side) for side in (3, across)}
        for side, window_px in ((across, None), (3, None), (3, 512), (3, 700), (3, 1500)):
            megapixels = (side * _SIDE_PX) ** 2 / 1e6
            seconds, peak, count = alone(_whole_run, pairs[side], window_px)
            print(
                f"| {megapixels:.0f} | {window_px or 'default'} | {seconds / megapixels:.2f} "
                f"| {peak:,.0f} | {count:,} |",
                flush=True,
            )


@app.command()
def cascade(across: int = 8) -> None:
    """Every test pair with a destroyed building, among repeats of those without heavy damage."""
    hit = [tile for tile in held_out() if _count(tile, Grade.DESTROYED)]
    quiet = [tile for tile in held_out() if not _count(tile, *HEAVY)]
    tiles = [*hit, *itertools.islice(itertools.cycle(quiet), across**2)][: across**2]
    tiles = list(np.random.default_rng(0).permutation(np.array(tiles)))
    labelled = np.concatenate(
        [
            (labels := read_labels(tile)).centres_px[labels.building_grades == Grade.DESTROYED]
            + _SIDE_PX * np.array(divmod(place, across)[::-1])
            for place, tile in enumerate(tiles)
        ]
    )
    columns, rows = labelled.astype(int).T
    print(
        f"{processor()}; {len(hit)} of {across**2} tiles hold {len(labelled)} destroyed buildings"
    )
    print("| Cascade | Seconds | Assessed | Graded destroyed | Labelled destroyed, not assessed |")
    assessor = _warm_assessor()
    with _scratch() as folder:
        pair = _mosaic(folder, tiles, across)
        for skipping in (False, True):
            started = time.perf_counter()
            findings = assessor.assess(*pair, cascade=skipping).findings
            seconds = time.perf_counter() - started
            lost = (findings.grade_map()[rows, columns] == Grade.NOT_ASSESSED).sum()
            print(
                f"| {'yes' if skipping else 'no'} | {seconds:.1f} | {findings.assessed_share:.0%} "
                f"| {findings.buildings.count(Grade.DESTROYED)} | {lost} |",
                flush=True,
            )


if __name__ == "__main__":
    app()
