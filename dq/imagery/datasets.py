"""Opens an image file or a URL with GDAL, on dq's terms."""

import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import rasterio
from PIL.PngImagePlugin import PngImageFile
from rasterio.errors import NodataShadowWarning, NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from dq.errors import InputError
from dq.imagery.sources import (
    TIMEOUT_S,
    USER_AGENT,
    Source,
    attempts,
    is_url,
    local_file,
    shown,
    web_address,
)

# Plain pictures are welcome. `catch_warnings` would not hold across threads.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module=r"dq\.")
warnings.filterwarnings("ignore", category=NodataShadowWarning, module=r"dq\.")  # Both are read.

MAX_PIXELS = 2_500_000_000
# Not VRT and its like, whose pixels come from whatever file or host they name.
FORMATS = {
    "GTiff": "GeoTIFF",
    "PNG": "PNG",
    "JPEG": "JPEG",
    "WEBP": "WebP",
    "JP2OpenJPEG": "JPEG 2000",
}
_STANDALONE = ("GTiff", "PNG", "JPEG", "WEBP")
# Overviews and masks, which may be of any format; then metadata and world files.
_SIDECAR = r"\.(ovr|msk|aux|rrd|aux\.xml|tab|wld|(tf|pg|jg|wp|tiff?|png|jpe?g|webp)w)"
_MOST_BLOCK_BYTES = 2**30
_CACHE_BYTES = 64 * 2**20, 2**30
_ROWS_IN_USE = 2 * 1500  # A row of windows, on both dates.
_OPTIONS = {
    "GDAL_ERROR_ON_LIBJPEG_WARNING": True,  # Or the rest of a truncated JPEG would be grey.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": False,  # See `reading`.
}
_WEB_OPTIONS = {
    # Otherwise GDAL would remember a failure, or half a block, for the life of the process.
    "CPL_VSIL_CURL_NON_CACHED": "/vsicurl/",
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_HTTP_CONNECTTIMEOUT": TIMEOUT_S,
    "GDAL_HTTP_LOW_SPEED_TIME": TIMEOUT_S,
    "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
    "GDAL_HTTP_MAX_RETRY": 3,
    "GDAL_HTTP_RETRY_DELAY": 0.5,
    "GDAL_HTTP_USERAGENT": USER_AGENT,
}


def open_dataset(source: Source, drivers: Sequence[str] = tuple(FORMATS)) -> DatasetReader:
    address = f"/vsicurl/{web_address(source)}" if is_url(source) else str(local_file(source))
    for attempt in attempts(source):
        try:  # A URL that is signed for GET may refuse HEAD.
            with _settings(address, CPL_VSIL_CURL_USE_HEAD=not attempt):
                dataset = DatasetReader(address, driver=drivers, sharing=False)
            break
        except RasterioError as error:  # Not chained: GDAL's message quotes a URL's signature.
            cause = str(error).replace(address, "")
    else:
        raise _unopened(source, drivers, cause)
    if fault := _fault(dataset):
        dataset.close()
        raise InputError(f"{shown(source)} {fault}")
    return dataset


def require_plain_image(source: Source) -> None:
    """Raises `InputError` unless a stranger's image is safe to read: one GeoTIFF, PNG, JPEG or
    WebP file, whatever its name, with no sidecar. Only its header is read."""
    path = local_file(source)
    sidecar = re.compile(f"({re.escape(path.name)}|{re.escape(path.stem)}){_SIDECAR}", re.I)
    for other in path.parent.iterdir():
        if other != path and sidecar.fullmatch(other.name):
            raise InputError(f"{source} comes with {other.name}. Give one file that stands alone.")
    open_dataset(source, _STANDALONE).close()


@contextmanager
def reading(dataset: DatasetReader, name: str, whole: bool = False) -> Iterator[None]:
    # A file in strips is decoded from edge to edge, so its cache holds a whole row of windows.
    in_strips = dataset.block_shapes[0][1] == dataset.width
    needed = in_strips * _ROWS_IN_USE * dataset.width * _pixel_bytes(dataset)
    options = {"GDAL_CACHEMAX": int(np.clip(needed, *_CACHE_BYTES))}
    # Twice as fast, but it would fill the rest of a truncated file with black.
    options["GDAL_PNG_WHOLE_IMAGE_OPTIM"] = whole and _is_sound_png(dataset)
    try:
        with _settings(dataset.name, **options):
            yield
    except RasterioError as error:
        if dataset.name.startswith("/vsi"):  # Not chained: GDAL's message quotes the signature.
            raise InputError(
                f"{name} is cut short, or its server stopped answering. Try again."
            ) from None
        raise InputError(f"{name} is damaged or cut short. Download or export it again.") from error


def _is_sound_png(dataset: DatasetReader) -> bool:
    """A local file, whose every chunk is there and has its checksum."""
    if dataset.driver != "PNG":
        return False
    try:
        with PngImageFile(dataset.name) as file:
            file.verify()
    except (OSError, SyntaxError, ValueError):
        return False
    return True


def _settings(address: str, **more: int) -> rasterio.Env:
    return rasterio.Env(**_OPTIONS | more, **_WEB_OPTIONS if address.startswith("/vsi") else {})


def _unopened(source: Source, drivers: Sequence[str], cause: str) -> InputError:
    name = shown(source)
    if status := re.search(r"HTTP response code: (\d+)", cause):
        return InputError(
            f"{name} answers with HTTP {status[1]}. Check the address and its expiry."
        )
    if "CURL error" in cause:
        return InputError(f"{name} cannot be reached. Check the address and the connection.")
    if is_url(source):  # GDAL's last word is the same for each of these.
        return InputError(
            f"{name} is not a readable image, is cut short, or is not served by range. "
            "Download it, and give the file."
        )
    *others, last = (FORMATS[driver] for driver in drivers)
    return InputError(
        f"{name} is not a readable image, or is cut short. Use {', '.join(others)} or {last}."
    )


def _fault(dataset: DatasetReader) -> str | None:
    """What the header alone tells."""
    if "complex" in dataset.dtypes[0]:
        return "holds complex numbers, as radar does. Use optical imagery."
    if math.prod(dataset.block_shapes[0]) * _pixel_bytes(dataset) > _MOST_BLOCK_BYTES:
        return f"has blocks past the limit of {_MOST_BLOCK_BYTES // 2**30} GiB. Export it as a COG."
    if dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS"):
        return "takes its overviews from another file. Export it as a COG."
    return None


def _pixel_bytes(dataset: DatasetReader) -> int:
    return sum(np.dtype(kind).itemsize for kind in dataset.dtypes)
