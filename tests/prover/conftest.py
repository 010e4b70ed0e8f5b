import sys

import pytest

from geeg.refine.smt.solvers import Solvers


@pytest.fixture(scope="module")
def solvers():
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(10_000)
    started = Solvers(1, lambda: None)
    yield started
    started.close()
    sys.setrecursionlimit(limit)
