"""A few seeds of the no-loss property. `make soak` runs hundreds."""

import os

import pytest
from markers import Case

FIRST, COUNT = map(int, os.environ.get("CORDON_TEST_SEEDS", "0:3").split(":"))


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_no_marker_is_lost(cordon, seed):
    Case(cordon, seed).check()
