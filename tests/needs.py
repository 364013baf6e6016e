import os

import pytest


def require(present, what):
    """Skips the test, except in CI, which must run them all."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
