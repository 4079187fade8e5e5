"""Engine files keep the primitives that only control flow and computed shapes need."""

import numpy as np
import pytest

import tenon
from op_cases import Case, noise
from test_ops_composed import RESIZED
from test_ops_control import CONTROL

OTHERS = [
    Case("bits", 26, "y = BitCast<to=6>(x)", {"x": noise(3)}),
    Case("assumed", 18, "y = Squeeze(x)", {"x": noise(3, 2)}),
    Case("seeded", 18, "r = RandomUniformLike(x); y = Floor(r)", {"x": noise(3)}),
]


@pytest.mark.parametrize("case", CONTROL + RESIZED + OTHERS, ids=lambda case: case.name)
def test_saved_engine_gives_the_same(case, tmp_path):
    engine = case.load(dynamic=True)
    engine.save(tmp_path / "engine.tenon")
    opened = tenon.load(tmp_path / "engine.tenon")
    assert opened.primitive_counts() == engine.primitive_counts()
    np.testing.assert_equal(opened.run(case.inputs), engine.run(case.inputs))
