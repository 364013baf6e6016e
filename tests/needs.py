import os
from pathlib import Path

import pytest

# GRCh37's chr20 and the first 70 Mb of its chrX, from Debian's vt-examples and smalt-examples.
CHR20 = Path("/usr/share/doc/vt/examples/ref/20.fa.gz")
CHRX = Path("/usr/share/doc/smalt/test/data/hs37chrXtrunc.fa.gz")


def require(present, what):
    """Skips the test, except in CI, which must run them all."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
