"""The seeded bugs are files, not a package, so the tests import them from their folder."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent))
