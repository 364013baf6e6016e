"""Changing several data sets in one step, and what that means for those linked to them.

The caller holds the store's lock.
"""

import shutil
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from conatlas.data.manifest import Links

PENDING = ".commit"
LEAVING = ".leaving-"


class Effects(NamedTuple):
    """What removing or replacing some data sets does to the others."""

    parts: list[str]  # they go too
    dependents: dict[str, list[str]]  # a data set that goes -> those made with it, which stay
    wholes: dict[str, str]  # a part that goes -> its whole, which stays

    def sentences(self) -> list[str]:
        """For the user who made the change. There are none if it touched nothing else."""
        sentences = []
        if self.parts:
            sentences.append(f"Removed with it: {', '.join(self.parts)}.")
        for name, dependents in self.dependents.items():
            sentences.append(f"Still in the store, and made with the former {name}: {', '.join(dependents)}.")
        for part, whole in self.wholes.items():
            sentences.append(f"{whole} stays, and {part} is no longer a part of it.")
        return sentences


def effects_of(names: Collection[str], every_link: Mapping[str, Links], rewritten: Collection[str] = ()) -> Effects:
    """`names` go, and `every_link` is of the whole store. A part that is `rewritten` in the same step is kept."""
    parts = [name for name, links in every_link.items() if links.part_of in names and name not in rewritten]
    going = [*names, *parts]
    staying = {name: links for name, links in every_link.items() if name not in going}
    dependents = {}
    for name in going:
        made_with_it = [other for other, links in staying.items() if name in links.depends_on]
        if made_with_it:
            dependents[name] = made_with_it
    wholes = {name: links.part_of for name, links in every_link.items() if name in names and links.part_of in staying}
    return Effects(parts, dependents, wholes)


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
