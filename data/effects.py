"""What removing or replacing data sets means for those that are linked to them."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from conatlas.data.manifest import Links


class Effects(NamedTuple):
    parts: list[str]  # they go too
    staying: dict[str, list[str]]  # a data set that goes -> those made with it
    lessened: dict[str, str]  # a part that goes -> its whole, which stays

    def sentences(self) -> list[str]:
        """For the user who made the change. There are none if it touched nothing else."""
        told = []
        if self.parts:
            told.append(f"Removed with it: {', '.join(self.parts)}.")
        for name, dependents in self.staying.items():
            told.append(f"Still in the store, and made with the former {name}: {', '.join(dependents)}.")
        for part, whole in self.lessened.items():
            told.append(f"{whole} stays, and {part} is no longer a part of it.")
        return told


def effects_of(names: Collection[str], links: Mapping[str, Links], rewritten: Collection[str] = ()) -> Effects:
    """`names` go, and `links` are those of the whole store. A part that is `rewritten` in the same step is kept."""
    parts = [name for name, own in links.items() if own.part_of in names and name not in rewritten]
    going = [*names, *parts]
    others = {name: own for name, own in links.items() if name not in going}
    staying = {}
    for name in going:
        if dependents := [other for other, own in others.items() if name in own.depends_on]:
            staying[name] = dependents
    lessened = {name: own.part_of for name, own in links.items() if name in names and own.part_of in others}
    return Effects(parts, staying, lessened)
