import json
from pathlib import Path

import pytest

from dq.loss.hazards import find_hazard
from dq.models.store import SHIPPED

CREDITS = Path(__file__).parents[2] / "model_cards" / "parts" / "training.md"


@pytest.mark.parametrize("network", ["screener", "segmenter", "grader"])
def test_the_cards_credit_every_set_that_a_network_learned_from(network):
    record = json.loads((SHIPPED / f"dq-{network}" / "training.json").read_bytes())
    # xBD's events are named for their hazard, and share one credit.
    sets = [name for name in record["training_tiles"] if not any(map(find_hazard, name.split("-")))]
    assert sets
    assert not [name for name in sets if f"`{name}`" not in CREDITS.read_text(encoding="utf-8")]
