"""The extra `full`: PyTorch and all else that a light install leaves out."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from dq.errors import ExtraError

MODULES = (
    "torch",
    "timm",
    "segmentation_models_pytorch",
    "onnx",
    "onnxscript",
    "datasets",
    "matplotlib",
    "scipy",
    "sklearn",
)


def has_full() -> bool:
    """Imports nothing. Torch alone is not enough, and many environments have that."""
    return all(map(find_spec, MODULES))


@contextmanager
def needing_full(what: str = "This") -> Iterator[None]:
    """Turns a failed import of the extra into the line that says how to get it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (module := str(error.name).partition(".")[0]) not in MODULES:
            raise
        raise ExtraError(
            f"{what} needs {module}, which the light install leaves out. "
            'Add it with: pip install "disaster-quantifier[full]"'
        ) from None
