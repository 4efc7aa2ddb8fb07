"""The synthetic town's footprints and area, as publishers and field apps hand them out."""

import gzip
import json
import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import shapely

import dq
from dq.buildings import features, records, standalone
from dq.buildings.standalone import require_self_contained
from dq.buildings.vectors import read_aoi, read_footprints
from tests.buildings.files import GRID, HOUSES, assert_same, degrees, save, zipped

AREA = shapely.box(20, 30, 400, 450)
TOWN = shapely.box(0, 0, 512, 512)


def lines(houses, start="", **properties):
    found = (
        {"type": "Feature", "properties": properties, "geometry": house.__geo_interface__}
        for house in degrees(houses)
    )
    return "".join(f"{start}{json.dumps(feature)}\n" for feature in found)


def google(houses, header=True):
    rows = (f'{h.centroid.y},{h.centroid.x},90,0.8,"{h.wkt}",6GCR+X\n' for h in degrees(houses))
    names = "latitude,longitude,area_in_meters,confidence,geometry,full_plus_code\n"
    return names * header + "".join(rows)


def kml(*marks):
    return (
        '<?xml version="1.0"?><kml xmlns="http://www.opengis.net/kml/2.2" '
        'xmlns:gx="http://www.google.com/kml/ext/2.2"><Document><Folder>'
        f"{''.join(f'<Placemark>{mark}</Placemark>' for mark in marks)}</Folder></Document></kml>"
    )


def each_point(outline, template):
    points = shapely.get_coordinates(degrees(outline)).tolist()
    return "".join(template.format(x=x, y=y) for x, y in points)


def osm(houses, inline=False):
    """As Overpass writes it: nodes last, or inline. The first house is a relation."""
    ways, nodes = [], []
    for number, outline in enumerate(degrees([*houses, TOWN])):
        refs = []
        for x, y in shapely.get_coordinates(outline).tolist():
            key, place = hash((x, y)), f'lon="{x}" lat="{y}"'
            nodes.append(f'<node id="{key}" {place}/>' * (not inline))
            refs.append(f'<nd ref="{key}" {place * inline}/>')
        tag = f'<tag k="{"building" if number < len(houses) else "landuse"}" v="residential"/>'
        ways.append(f'<way id="{number}">{"".join(refs)}{tag * bool(number)}</way>')
    relation = (
        '<relation id="1"><member type="way" ref="0" role="outer"/>'
        '<tag k="type" v="multipolygon"/><tag k="building" v="yes"/></relation>'
    )
    return f'<osm version="0.6">{"".join(ways)}{relation}{"".join(nodes)}</osm>'


def overture(path, houses):
    count = len(houses)
    table = {
        "geometry": shapely.to_wkb(degrees(houses)),
        "names": [{"primary": "Mill"}] * count,
        "sources": [[{"dataset": "OpenStreetMap"}]] * count,
        "type": ["building"] * count,
    }
    geo = {"primary_column": "geometry", "columns": {"geometry": {"encoding": "WKB"}}}
    pyarrow.parquet.write_table(pyarrow.table(table, metadata={"geo": json.dumps(geo)}), path)


def hot(suffix, name):
    def write(path, houses):
        tags = {"osm_id": list(range(len(houses)))}
        layers = [
            save(path.with_name(f"{name}{suffix}"), houses, tags),
            save(path.with_name("clipping_boundary.geojson"), [AREA], {}),
            save(path.with_name(f"landuse{suffix}"), [shapely.box(0, 0, 30, 30)], {"osm_id": [1]}),
        ]
        zipped(path, *layers, **{"README.txt": f"Cut to {TOWN.wkt}", "config.json": "{}"})

    return write


def layered(path, houses):
    save(path, [AREA], {"osm_id": [1]}, layer="boundary")
    save(path, houses, {"osm_id": list(range(len(houses)))}, layer="planet_osm_polygon")


def halves(path, houses):
    parts = {"north": houses[::2], "south": houses[1::2]}
    zipped(path, *(save(path.with_name(f"{n}.shp"), part, {}) for n, part in parts.items()))


def text(make):
    def write(path, houses):
        content = make(houses).encode()
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)

    return write


FOOTPRINTS = {
    "microsoft.csv.gz": text(lambda houses: lines(houses, height=-1.0)),
    "microsoft.geojsonl": text(lambda h: "\n".join(shapely.to_geojson(degrees(h)))),
    "microsoft.geojsonl.zip": lambda path, h: zipped(path, **{"Kenya.geojsonl": lines(h)}),
    "microsoft.geojson.gz": lambda path, houses: path.write_bytes(
        gzip.compress(save(path.with_suffix(""), houses, {}).read_bytes())
    ),
    "google.csv": text(google),
    "google.csv.gz": text(google),
    "google_no_header.csv.gz": text(lambda houses: google(houses, header=False)),
    "excel.csv": text(
        lambda h: (
            "\ufeffSurvey\r\n\r\nWKT;n\r\n" + "".join(f"{x.wkt};1\r\n;\r\n" for x in degrees(h))
        )
    ),
    "overture.zstd.parquet": overture,
    "overture.geojsonseq": text(lambda houses: lines(houses, "\x1e")),
    "hot_shp.zip": hot(".shp", "hotosm_buildings_polygons"),
    "hot_gpkg.zip": hot(".gpkg", "export"),
    "hot_geojson.zip": hot(".geojson", "export"),
    "hot_kml.zip": hot(".kml", "buildings"),
    "hot.gpkg": layered,
    "tiles.zip": halves,
    "overpass.osm": text(osm),
    "overpass_geom.osm": text(lambda houses: osm(houses, inline=True)),
}


@pytest.fixture(scope="module")
def houses(town):
    return [building.footprint for building in town.buildings]


@pytest.mark.parametrize("name", FOOTPRINTS)
def test_footprints_are_read_and_may_be_uploaded_as_they_are_handed_out(name, houses, tmp_path):
    FOOTPRINTS[name](path := tmp_path / name, houses)
    require_self_contained(path)
    found = read_footprints(path, GRID)
    assert_same(found.outlines, houses)
    if name.startswith("google"):
        assert found.attributes["confidence"] == ["0.8"] * len(houses)
    if name.startswith("hot"):
        assert "Layers left out" in found.warnings[-1]
        assert read_aoi(path, GRID).area == pytest.approx(AREA.area, rel=1e-4)


@pytest.mark.parametrize("name", FOOTPRINTS)
def test_a_download_that_broke_off_is_refused(name, houses, tmp_path):
    FOOTPRINTS[name](path := tmp_path / name, houses)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(dq.InputError, match="damaged"):
        read_footprints(path, GRID)


def test_a_damaged_file_in_a_zip_is_not_passed_over(houses, tmp_path):
    tiles = {"north.geojsonl": lines(houses), "south.geojsonl": ""}
    with pytest.raises(dq.InputError, match=r"south\.geojsonl, which is damaged"):
        read_footprints(zipped(tmp_path / "a.zip", **tiles), GRID)


WALK = shapely.LineString([(20, 30), (400, 30), (400, 450), (20, 450), (20, 40)])
RING = f"<coordinates>{each_point(AREA, '{x}, {y},0 ')}</coordinates>"
AREAS = {
    "drawn.kml": kml(
        f"<Polygon><outerBoundaryIs><LinearRing>{RING}</LinearRing></outerBoundaryIs></Polygon>"
    ),
    "path.kml": kml(
        f"<LineString>{RING}</LineString>", "<Point><coordinates>1,2</coordinates></Point>"
    ),
    "track.kml": kml(f"<gx:Track>{each_point(WALK, '<gx:coord>{x} {y} 7</gx:coord>')}</gx:Track>"),
    "track.gpx": '<gpx xmlns="http://www.topografix.com/GPX/1/1"><wpt lon="1" lat="2"/><trk>'
    + each_point(WALK, '<trkseg><trkpt lon="{x}" lat="{y}"><ele>3</ele></trkpt></trkseg>')
    + "</trk></gpx>",
    "route.gpx": "<gpx><rte>" + each_point(AREA, '<rtept lon="{x}" lat="{y}"/>') + "</rte></gpx>",
    "line.geojson": lines([AREA.boundary]),
}


@pytest.mark.parametrize("name", AREAS)
def test_a_closed_line_or_a_walk_around_is_an_area(name, tmp_path):
    (tmp_path / name).write_text(AREAS[name])
    for path in (tmp_path / name, zipped(tmp_path / "a.kmz", **{name: AREAS[name]})):
        require_self_contained(path)
        assert read_aoi(path, GRID).symmetric_difference(AREA).area < 0.001 * AREA.area


@pytest.mark.parametrize("points", [WALK.coords[:-1], [(0, 0), (200, 1), (400, 0), (1, 1)]])
def test_a_walk_that_encloses_nothing_is_no_area(points, tmp_path):
    with pytest.raises(dq.InputError, match="end where they began"):
        read_aoi(save(tmp_path / "a.geojson", [shapely.LineString(points)], {}), GRID)


@pytest.mark.parametrize("name", ["microsoft.csv.gz", "google.csv.gz", "a.kml", "a.geojson"])
def test_memory_does_not_grow_with_what_lies_elsewhere(name, houses, monkeypatch, tmp_path):
    monkeypatch.setattr(features, "READ_WHOLE_UP_TO", 50)
    monkeypatch.setattr(records, "_BATCH", 50)
    write = FOOTPRINTS.get(name, lambda path, outlines: save(path, outlines, {}))
    monkeypatch.setattr("dq.buildings.formats._CHUNK_BYTES", 4096)
    monkeypatch.setattr(features, "_CHUNK_BYTES", 4096)
    peaks = []
    for count in (2_500, 12_500):  # Both fill the buffers of gzip.
        far = [shapely.box(x, 9_000, x + 9, 9_009) for x in range(count)]
        write(path := tmp_path / f"{count}{name}", far + houses)
        tracemalloc.start()
        found = read_footprints(path, GRID)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert_same(found.outlines, houses)
        assert f"off the image and left out: {count:,} of" in found.warnings[0]
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.parametrize("name", ["google.csv.gz", "microsoft.geojson.gz", "hot_gpkg.zip"])
def test_an_upload_may_unpack_only_so_far(name, houses, monkeypatch, tmp_path):
    FOOTPRINTS[name](path := tmp_path / name, houses)
    monkeypatch.setattr(standalone, "MOST_UNPACKED_BYTES", path.stat().st_size)
    for upload in (path, zipped(tmp_path / "outer.zip", **{name: path.read_bytes()})):
        with pytest.raises(dq.InputError, match="unpacks to over"):
            require_self_contained(upload)


@pytest.mark.parametrize(
    "start", ["<!-- <kml> -->", "<kml/>", '"POLYGON ((0 0, 1 0, 1 1, 0 0))",', '{"features": []}']
)
@pytest.mark.parametrize("suffix", [".kml", ".csv", ".vrt", ".gpkg"])
def test_no_text_makes_gdal_open_another_file(start, suffix, tmp_path):
    path = tmp_path / f"upload{suffix}"
    path.write_text(
        f'{start}<OGRVRTDataSource><OGRVRTLayer name="private"><SrcDataSource>'
        f"{save(tmp_path / 'private.gpkg')}</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"
    )
    for upload in (path, zipped(tmp_path / "a.zip", path)):
        with pytest.raises(dq.InputError, match=upload.name):
            read_footprints(upload, GRID)


def test_shapes_nested_without_end_do_not_crash_the_reader(tmp_path):
    deep = '{"type": "GeometryCollection", "geometries": [' * 50_000 + "]}" * 50_000
    (tmp_path / "a.geojsonl").write_text(f"{deep}\n{deep}")
    with pytest.raises(dq.InputError, match="damaged"):
        read_footprints(tmp_path / "a.geojsonl", GRID)
    tanks = shapely.buffer(shapely.points([50, 90], 50), 9, quad_segs=200)
    deep = [struct.pack("<BII", 1, kind, 1) * 200_000 for kind in (6, 7)]
    table = pyarrow.table({"geometry": [*deep, degrees(shapely.multipolygons(tanks)).wkb]})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert_same(read_footprints(tmp_path / "a.parquet", GRID).outlines, tanks)


def test_packed_osm_is_read_but_not_taken_as_an_upload():
    path = Path(__file__).with_name("house_in_district.osm.pbf")  # Synthetic; written by osmium.
    assert_same(read_footprints(path, GRID).outlines, HOUSES[:1])
    with pytest.raises(dq.InputError, match=r"as \.osm"):
        require_self_contained(path)


def test_a_csv_in_the_images_own_crs_is_read(houses, tmp_path):
    outlines = shapely.transform(np.array(houses), lambda points: GRID.to_crs(points, GRID.crs))
    (tmp_path / "a.csv").write_text("wkt\n" + "".join(f'"{each.wkt}"\n' for each in outlines))
    assert_same(read_footprints(tmp_path / "a.csv", GRID).outlines, houses)
