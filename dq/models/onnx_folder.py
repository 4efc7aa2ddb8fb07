"""A network's 8-bit form on disk: its ONNX graphs, and a manifest that vouches for them."""

import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, ValidationError

from dq.models.store import GRAPHS, MANIFEST_FILE


class Origin(BaseModel):
    """All that the graphs depend on. A grader's calibration is applied after them."""

    weights: str
    """A hash of the weights, their config and their activation ranges."""
    window_px: int
    export_version: int


class _Manifest(BaseModel):
    origin: Origin
    crc32: dict[str, str]
    """Of each graph, since a damaged file may load and give other grades."""


def holds(folder: Path, origin: Origin) -> bool:
    """Whether `folder` has the graphs of `origin`, each as it was written."""
    try:
        stated = _Manifest.model_validate_json((folder / MANIFEST_FILE).read_bytes())
        return stated.origin == origin and stated.crc32 == _checksums(folder)
    except (OSError, ValidationError):
        return False


@contextmanager
def writing(folder: Path, origin: Origin) -> Iterator[Path]:
    """Yields a scratch folder for any number of graphs, which then replace those of `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".dq-partial-", dir=folder) as name:
        yield (scratch := Path(name))
        for path in scratch.glob(GRAPHS):
            _drop_stack_traces(path)
        manifest = _Manifest(origin=origin, crc32=_checksums(scratch))
        (scratch / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2) + "\n")
        move(scratch, folder)


def move(source: Path, folder: Path) -> None:
    """File by file, so that another process never loads half of one."""
    folder.mkdir(exist_ok=True)
    names = [path.name for path in source.glob(GRAPHS)]
    for path in folder.glob(GRAPHS):
        if path.name not in names:
            path.unlink()
    for name in (*names, MANIFEST_FILE):
        (source / name).replace(folder / name)


def _drop_stack_traces(path: Path) -> None:
    """The exporter notes the source lines of each node, with the paths of the user's machine."""
    import onnx

    model = onnx.load(path)
    for node in model.graph.node:
        del node.metadata_props[:]
    onnx.save(model, path)


def _checksums(folder: Path) -> dict[str, str]:
    return {p.name: f"{zlib.crc32(p.read_bytes()):08x}" for p in sorted(folder.glob(GRAPHS))}
