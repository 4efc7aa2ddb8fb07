"""All that the loss model has learnt, and its folder: arrays in safetensors, the rest in JSON."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator
from safetensors import SafetensorError
from safetensors.numpy import load, save

from dq.errors import ModelError
from dq.loss.economy import Economy
from dq.loss.frozen import Frozen
from dq.loss.regression import INPUT_SETS, EquationOne, Regression
from dq.loss.severity import Clusters
from dq.loss.stock import Stock
from dq.models.store import CONFIG_FILE, SHIPPED, WEIGHTS_FILE, locate

FORMAT_VERSION = 2
_ARRAYS = {"slopes", "centres", "deviations", "cpi", "figures", "nominal_gdp_per_head_usd"}


class Markup(Frozen):
    """An event's whole loss over the repair cost of its buildings."""

    ratio: float = Field(ge=1)
    interval_factor: float = Field(ge=1)
    events: int


class Parameters(Frozen):
    economy: Economy
    stock: Stock
    markup: Markup
    regressions: tuple[Regression, ...]
    equation_one: EquationOne
    clusters: Clusters

    @model_validator(mode="after")
    def _every_input_set_has_a_regression(self) -> Self:
        if not {each.inputs for each in self.regressions}.issuperset(INPUT_SETS):
            raise ValueError("a regression is missing")
        return self

    def save(self, folder: Path) -> None:
        config = {"format_version": FORMAT_VERSION, **self.model_dump(mode="json")}
        arrays = {
            f"{prefix}.{name}": np.array(record.pop(name), np.float64)
            for prefix, record in _records(config).items()
            for name in sorted(_ARRAYS & record.keys())
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / WEIGHTS_FILE).write_bytes(save(arrays))
        (folder / CONFIG_FILE).write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            config_json = (folder / CONFIG_FILE).read_bytes()
            if (version := json.loads(config_json)["format_version"]) > FORMAT_VERSION:
                raise ModelError(
                    f"{folder} is in format {version}, and this dq reads up to {FORMAT_VERSION}. "
                    "Upgrade disaster-quantifier."
                )
            return cls._parsed(config_json, (folder / WEIGHTS_FILE).read_bytes())
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise ModelError(
                f"{folder} is damaged or is not a loss model ({_cause(error)}). "
                "Download it again, or write it anew with dq fit."
            ) from error

    @classmethod
    @lru_cache(4)  # `dq.assess` opens its models anew for each pair.
    def _parsed(cls, config_json: bytes, arrays: bytes) -> Self:
        config = json.loads(config_json)
        records = _records(config)
        for key, array in load(arrays).items():
            prefix, _, name = key.rpartition(".")
            records[prefix][name] = array.tolist()
        if config.pop("format_version") == 1:
            # It has no buildings, and its markup was fitted to costs that dq no longer uses.
            shipped = cls.load(locate("loss", SHIPPED))
            config |= {"stock": shipped.stock, "markup": shipped.markup}
        return cls.model_validate(config)


def _records(config: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The parts of a config that hold arrays, by the prefix of those arrays' names."""
    regressions = {f"regressions.{at}": each for at, each in enumerate(config["regressions"])}
    parts = {name: config[name] for name in ("economy", "stock", "clusters") if name in config}
    return parts | regressions


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)
