"""The models are files, not a package, so the tests import them from their folders."""

import sys
from pathlib import Path

sys.path += [str(Path(__file__).parent), str(Path(__file__).parents[1] / "models")]
