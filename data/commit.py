"""Changing several data sets in one step. The caller holds the store's lock."""

import shutil
from collections.abc import Iterable
from pathlib import Path

PENDING = ".commit"
LEAVING = ".leaving-"


def commit(root: Path, staged: Path, leaving: Iterable[str]) -> None:
    """Move the data sets in `staged` into the store, and those named `leaving` out of it and into `staged`.

    The first rename decides. If we die after it, `recover` does the rest, so new cases never lie beside old controls.
    """
    for name in leaving:
        (staged / f"{LEAVING}{name}").touch()
    staged.rename(root / PENDING)
    _carry_out(root)
    (root / PENDING).rename(staged)


def is_interrupted(root: Path) -> bool:
    """Whether a writer is, or died, in the middle of its renames."""
    return (root / PENDING).exists() or any(root.glob(".old-*"))


def recover(root: Path) -> None:
    """Finish what a killed writer began."""
    if (root / PENDING).exists():
        _carry_out(root)
        shutil.rmtree(root / PENDING)
    # Releases up to 0.2.0 set the old data set aside under this name.
    for old in root.glob(".old-*"):
        target = root / old.name.removeprefix(".old-")
        if target.exists():
            shutil.rmtree(old)
        else:
            old.rename(target)


def _carry_out(root: Path) -> None:
    """It may be run again after any step."""
    pending = root / PENDING
    for marker in list(pending.glob(f"{LEAVING}*")):
        _set_aside(root, marker.name.removeprefix(LEAVING))
    for folder in list(pending.glob("[!.]*")):
        _set_aside(root, folder.name)  # a folder cannot be renamed onto a full one
        folder.rename(root / folder.name)


def _set_aside(root: Path, name: str) -> None:
    if (root / name).exists():
        (root / name).rename(root / PENDING / f".old-{name}")
