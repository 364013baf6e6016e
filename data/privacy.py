"""What a user adds to a store is private: on disk, and to a visitor who is not its owner."""

import json
import stat
from pathlib import Path

PUBLIC_ORIGINS = ("bundled", "published")


def is_public(folder: Path) -> bool:
    """Whether a data set, even a damaged one, says that it is bundled or published."""
    try:
        return json.loads((folder / "manifest.json").read_bytes())["origin"] in PUBLIC_ORIGINS
    except (OSError, ValueError, KeyError, TypeError):
        return False


def make_private(folder: Path) -> None:
    """Take every permission from other accounts, whatever the umask and the store's own folder allow."""
    for path in (folder, *folder.rglob("*")):
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & (stat.S_IRWXG | stat.S_IRWXO):
            path.chmod(mode & stat.S_IRWXU)
