import pytest

from tests.fuzzing.fuzzer import outcomes
from tests.fuzzing.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_mangled_input_is_understood_or_refused(name):
    example_of = {outcome: text for text, outcome in outcomes(name, seed=1, count=150)}
    assert example_of.keys() == {"understood", "refused"}
