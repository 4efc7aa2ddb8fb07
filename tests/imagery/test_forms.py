"""Every form of a picture gives the same pixels at the same place."""

import pickle
import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import rasterio
from affine import Affine

import dq
from benchmarks.forms import FORMS, PLACE, UTM, geotiff, picture, to_clean, world_file
from dq.imagery.alignment import align
from dq.imagery.grid import Grid
from dq.imagery.pair import mean_gsd_m, open_dates
from dq.imagery.raster import Raster, read_image

SIDE = 256


@pytest.fixture(scope="module")
def pixels(town):
    return np.ascontiguousarray(town.before[:SIDE, :SIDE])


@pytest.mark.parametrize("name", FORMS)
def test_every_form_shows_the_same_ground_in_true_metres(name, pixels, tmp_path):
    form = FORMS[name]
    with open_dates(*form.save(tmp_path, pixels, pixels), form.options.get("bands")) as dates:
        before, after = dates
        grid, alignment = before.grid, align(before, after, 0.5, same_place=False)
        clean = Grid(SIDE, SIDE, PLACE, UTM)
        view = clean.onto(grid, SIDE / 2, SIDE / 2) if grid.crs else Affine.identity()
        images = before.sample(view, SIDE, SIDE), alignment.sample(after, view, SIDE, SIDE)
        imaged_px = read_image(before.name).valid.sum() if "around" in name else SIDE**2
    assert alignment.matched
    assert imaged_px == pytest.approx(SIDE**2, rel=0.04)
    truth = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None] if name == "one band" else pixels
    truth = np.broadcast_to(truth, pixels.shape)
    for image in images:
        assert image.valid.mean() > 0.96
        assert np.corrcoef(image.pixels[image.valid].flat, truth[image.valid].flat)[0, 1] > 0.97
    if grid.crs:
        steps = np.diff(to_clean(grid.centre + np.array([[1, 0], [0, 0], [0, 1]]), grid), axis=0)
        true_m = 0.5 * np.sqrt(abs(np.linalg.det(steps)))
        assert mean_gsd_m(grid.pixel_size_m()) == pytest.approx(true_m, rel=0.002)


def test_eleven_bits_are_neither_black_nor_grey(pixels, tmp_path):
    shown = read_image(geotiff(tmp_path / "deep", pixels.astype(np.uint16) * 8)).pixels
    assert 50 < shown.mean() < 180
    assert shown.std() > 0.8 * pixels.std()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_stands_as_a_viewer_shows_it(orientation, pixels, tmp_path):
    exif = PIL.Image.Exif()
    exif[PIL.Image.ExifTags.Base.Orientation] = orientation
    path = picture(tmp_path / "photo", pixels[:40, :64], exif=exif)
    with PIL.Image.open(path) as photo:
        assert np.array_equal(read_image(path).pixels, PIL.ImageOps.exif_transpose(photo))


@pytest.mark.parametrize(
    "name", ["été 2023 #1 (copy)?.png", "a!b;c%20.PNG", "GTIFF_DIR:1:a", "png.jpg"]
)
def test_a_files_name_does_not_matter(name, pixels, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    picture(tmp_path / "plain", pixels).rename(name)
    assert np.array_equal(read_image(name).pixels, pixels)


def test_untagged_bands_are_asked_for(pixels, tmp_path):
    path = geotiff(tmp_path / "eight", np.dstack([pixels] * 3)[..., :8].astype(np.uint16))
    with pytest.raises(dq.InputError, match=r"8 bands.*bands="):
        Raster(path)
    with pytest.raises(dq.InputError, match="from 1 to 8"):
        Raster(path, [9, 3, 2])


def test_a_world_file_without_a_crs_is_degrees_or_is_warned_of(pixels, tmp_path):
    degrees = Affine(5e-6, 0, -94.5, 0, -5e-6, 37)
    with Raster(world_file(tmp_path / "degrees", pixels, degrees, None)) as raster:
        assert raster.grid.to_crs(np.zeros((1, 2)))[0] == pytest.approx([-94.5, 37])
    with Raster(world_file(tmp_path / "metres", pixels, crs=None)) as raster:
        assert raster.grid.crs is None
        assert ".prj" in raster.warnings[0]


def test_a_large_file_reads_alike_in_parts_and_once_pickled(town, tmp_path):
    large = np.tile(town.before, (5, 4, 1))
    with Raster(geotiff(tmp_path / "large", large, tiled=True)) as raster:
        part = raster.sample(Affine.translation(1000, 2000), 300, 200)
        copy = pickle.dumps(raster)
    assert np.array_equal(part.pixels, large[2000:2200, 1000:1300])
    assert len(copy) < 10_000
    with pickle.loads(copy) as raster:
        assert np.array_equal(
            raster.sample(Affine.translation(1000, 2000), 300, 200).pixels, part.pixels
        )


@pytest.mark.parametrize("name", ["PNG", "JPEG", "WebP", "COG", "JPEG 2000", "16 bits"])
@pytest.mark.parametrize("kept", [0.002, 0.6])
def test_a_truncated_file_is_refused(name, kept, pixels, tmp_path):
    path = FORMS[name].before(tmp_path / "cut", pixels)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(dq.InputError, match=r"cut\.\w+ .*cut short"):
        read_image(path)


@pytest.mark.parametrize(
    ("side", "layout", "cause"),
    [
        (100_000, {"blockxsize": 4096, "blockysize": 4096}, "100,000 x 100,000 px.*2,500 mega"),
        (40_000, {"blockxsize": 20_000, "blockysize": 20_000}, "blocks past the limit of 1 GiB"),
    ],
)
def test_a_vast_sparse_geotiff_is_refused_from_its_header(side, layout, cause, tmp_path):
    shape = {"width": side, "height": side, "count": 3, "dtype": "uint8", "tiled": True}
    place = {"crs": UTM, "transform": PLACE}
    rasterio.open(tmp_path / "vast.tif", "w", sparse_ok=True, **shape, **layout, **place).close()
    with pytest.raises(dq.InputError, match=cause):
        Raster(tmp_path / "vast.tif")


@pytest.mark.parametrize(("side", "cause"), [(100_000, "limit"), (40_000, "cut short")])
def test_a_png_that_claims_more_than_it_holds_is_refused(side, cause, assessor, pixels, tmp_path):
    path = picture(tmp_path / "vast", pixels)
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(dq.InputError, match=cause):
        assessor.assess(path, path, gsd_m=0.5)


def test_a_png_that_lost_its_middle_is_refused(pixels, tmp_path):
    whole = cv2.imencode(".png", pixels)[1].tobytes()
    (path := tmp_path / "holed.png").write_bytes(whole[:5000] + whole[9000:])
    with pytest.raises(dq.InputError, match="damaged or cut short"):
        read_image(path)
