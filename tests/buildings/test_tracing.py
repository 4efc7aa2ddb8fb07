import numpy as np
import pytest
import shapely

from dq.buildings.tracing import trace, trace_mask
from dq.imagery.windows import Box

PLACE = Box(100, 7, 130, 27)


def squares(mask):
    y, x = np.nonzero(mask) + np.array([[PLACE.top], [PLACE.left]])
    return shapely.union_all(shapely.box(x, y, x + 1, y + 1))


@pytest.mark.parametrize("seed", range(20))
def test_an_outline_is_valid_and_covers_exactly_its_pixels(seed):
    rng = np.random.default_rng(seed)
    ids = rng.choice(4, (PLACE.height, PLACE.width), p=rng.dirichlet([2] * 4))
    wanted = np.unique(ids[ids > 0])
    outlines, parts = trace(ids, wanted, PLACE), trace_mask(ids > 0, PLACE)
    assert shapely.is_valid([*outlines, *parts]).all()
    assert shapely.equals(outlines, [squares(ids == value) for value in wanted]).all()
    assert shapely.area(parts).sum() == np.count_nonzero(ids)
    assert shapely.union_all(parts).equals(squares(ids > 0))
