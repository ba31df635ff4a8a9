"""What the end-to-end tests share. conftest.py offers most of it as fixtures, and shows its use."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("PROF_BUILD", CHECKOUT / "build")).resolve()
