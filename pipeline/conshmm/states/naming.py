"""Plain names for a model's states and groups, from their emissions.

A name tells how far out from the reference the species align, and then where those that align do not match. Where it
says nothing of mismatches, they match.
"""

from itertools import takewhile
from typing import NamedTuple

import pandas as pd

from conatlas.pipeline.conshmm.states.rings import Ring

# Of a ring's mean P(aligned).
MOST = 2 / 3
SOME = 1 / 5
HARDLY_ANY = 1 / 10
# Of one species' P(aligned), and of P(match | aligned).
LIKELY = 1 / 2
SELDOM = 1 / 3
NEVER = 1 / 20

LONGEST_PAIR = 30  # characters
FEWEST_SKIPPED = 6  # species; fewer may well have lost the sequence
ARTEFACT = "likely an alignment artefact"


class _Profile(NamedTuple):
    """The emissions of one state, or a group's mean."""

    aligned: dict[str, float]  # by species
    matched: dict[str, float]  # aligned and matching
    highest: dict[str, float]  # P(aligned) in whichever of the states has it highest

    def share(self, species: list[str]) -> float:
        """The fraction of them that are expected to align."""
        return sum(self.aligned[name] for name in species) / len(species)

    def has_most(self, ring: Ring) -> bool:
        """Whether most of the ring's species align."""
        return self.share(ring.species) >= MOST

    def has_some(self, ring: Ring) -> bool:
        """Whether some do. A ring of one species counts only if that is likely to."""
        return self.share(ring.species) >= max(SOME, LIKELY / len(ring.species))

    def matches(self, ring: Ring) -> bool:
        """Whether at least half of those that align also match."""
        return sum(self.matched[name] - LIKELY * self.aligned[name] for name in ring.species) >= 0

    def mismatching_share(self, ring: Ring) -> float:
        """The fraction of the ring's species that align but seldom match."""
        seldom = [name for name in ring.species if self.matched[name] < SELDOM * self.aligned[name]]
        return sum(self.aligned[name] for name in seldom) / len(ring.species)


def state_names(aligned: pd.DataFrame, matched: pd.DataFrame, rings: list[Ring], species: pd.Series) -> pd.Series:
    """A name for each row of the two tables of states x species. `species` are the names that people read."""
    return _names([aligned, matched, aligned], rings, species)


def group_names(
    aligned: pd.DataFrame, matched: pd.DataFrame, groups: pd.Series, rings: list[Ring], species: pd.Series
) -> pd.Series:
    """By group: the name of its states' mean. Equal names are told apart by numbers, or failing that by the letter."""
    highest = aligned.groupby(groups).max()
    aligned = aligned.groupby(groups).mean()
    matched = matched.groupby(groups).mean()
    names = _names([aligned, matched, highest], rings, species)
    shares = aligned.mean(axis=1).map(" ({:.0%} align, ".format) + matched.mean(axis=1).map("{:.0%} match)".format)
    for difference in (shares, ", group " + names.index.to_series()):
        names = names.mask(names.duplicated(keep=False), names + difference)
    return names


def _names(tables: list[pd.DataFrame], rings: list[Ring], species: pd.Series) -> pd.Series:
    """`tables` are the fields of `_Profile`, with a row for each name."""
    singles = {key: Ring([key], name, name) for key, name in species.items()}
    rows = zip(*(table.to_dict("records") for table in tables), strict=True)
    return pd.Series([_name(_Profile(*row), rings, singles) for row in rows], tables[0].index, dtype="str")


def _name(profile: _Profile, rings: list[Ring], singles: dict[str, Ring]) -> str:
    if max(profile.highest.values()) < NEVER:
        return "nothing aligns"
    artefact = _artefact(profile, rings)
    if artefact:
        return artefact

    few = [single for name, single in singles.items() if profile.aligned[name] >= SOME]
    is_a_short_list = bool(few) and _can_list(few) and all(map(profile.has_most, few))
    if is_a_short_list and _species(few) != rings[0].species:
        return _confined(profile, rings, few, _listed(few)) + _mismatches(profile, few, rings)

    present = [ring for ring in rings if profile.has_some(ring)]
    if not present:
        return "few species align"
    last = present[-1]
    reached = rings[: rings.index(last) + 1]
    mismatches = _mismatches(profile, present, rings)
    if present != reached:
        return _with_gaps(profile, rings, reached, present, mismatches)

    full = _full_rings(profile, reached)
    is_narrow = 3 * len(_species(reached)) <= len(singles)
    if is_narrow and (len(reached) == 1 or last.is_taxon):
        return _confined(profile, rings, reached, last.limit if full == reached else _partly(last)) + mismatches
    if full != reached:
        return _fading(profile, full, last, mismatches)

    unlikely = [singles[name] for name in _species(reached) if profile.aligned[name] < LIKELY]
    are_exceptions = _can_list(unlikely) and all(profile.share(ring.species) < SOME for ring in unlikely)
    return _through(last, unlikely if are_exceptions else [], mismatches)


def _full_rings(profile: _Profile, rings: list[Ring]) -> list[Ring]:
    """From the reference out to the last ring in which most species align, with at least half in each on the way."""
    full = list(takewhile(lambda ring: profile.share(ring.species) >= LIKELY, rings))
    while full and not profile.has_most(full[-1]):
        full.pop()
    return full


def _artefact(profile: _Profile, rings: list[Ring]) -> str:
    """Distant species align though many closer ones do not, as when a pseudogene aligns to its parent's orthologues.

    Descent would need the sequence to be lost many times over. Returns "" for any other pattern.
    """
    likely = [place for place, ring in enumerate(rings) if profile.share(ring.species) >= LIKELY]
    skipped = [ring for ring in rings[: max(likely, default=0)] if not profile.has_some(ring)]
    if len(_species(skipped)) < max(FEWEST_SKIPPED, len(profile.aligned) / 3):
        return ""
    is_one_branch = len(skipped) == 1 and (not skipped[0].is_taxon or skipped[0] == rings[0])
    if is_one_branch:  # which may have lost it once
        return ""
    if skipped == rings[: len(skipped)]:
        return f"distant species only: {ARTEFACT}"
    return f"distant species, skipping closer ones: {ARTEFACT}"


def _confined(profile: _Profile, rings: list[Ring], inside: list[Ring], name: str) -> str:
    """It says "only" where no other species is likely to align, and hardly any of any ring do."""
    within = set(_species(inside))
    for ring in rings:
        others = [species for species in ring.species if species not in within]
        is_any_likely = any(profile.highest[species] >= LIKELY for species in others)
        if is_any_likely or (others and profile.share(others) >= HARDLY_ANY):
            return name if name.startswith("some ") else f"mainly {name}"
    return f"{name} only"


def _through(last: Ring, absent: list[Ring], mismatches: str) -> str:
    verb = "aligns" if mismatches else "aligns and matches"
    exceptions = f" except {_listed(absent)}" if absent else ""
    return f"{verb} through {last.limit}{exceptions}{mismatches}"


def _fading(profile: _Profile, full: list[Ring], last: Ring, mismatches: str) -> str:
    """Most species align in the `full` rings, and at least some in each further one up to the `last`."""
    if not full:
        return (f"some {last.limit}" if last.is_taxon else f"patchy, out to {last.limit}") + mismatches
    if not all(map(profile.matches, full)):
        return _through(full[-1], [], mismatches)
    if mismatches:
        return f"aligns {'in some' if last.is_taxon else 'partly to'} {last.limit}{mismatches}"
    if last.is_taxon and (full[-1].is_taxon or len(full) == 1):
        amount = "many" if profile.share(last.species) >= LIKELY else "some"
        return f"{full[-1].limit} and {amount} other {last.limit}"
    return f"through {full[-1].limit}, partly to {last.limit}"


def _with_gaps(profile: _Profile, rings: list[Ring], reached: list[Ring], present: list[Ring], mismatches: str) -> str:
    """Some rings do not align, though further ones do."""
    gaps = [ring for ring in reached if ring not in present]
    are_exceptions = _can_list(gaps) and len(_species(gaps)) < len(_species(present))
    if are_exceptions and all(map(profile.has_most, present)):
        return _through(reached[-1], gaps, mismatches)
    if _can_list(present):
        parts = [ring.name if profile.has_most(ring) else _partly(ring) for ring in present]
        return _confined(profile, rings, present, " and ".join(parts)) + mismatches
    return f"patchy, out to {reached[-1].limit}{mismatches}"


def _mismatches(profile: _Profile, aligning: list[Ring], rings: list[Ring]) -> str:
    """The end of a name: where the species that align do not match. Empty if they match everywhere."""
    matching = list(takewhile(profile.matches, aligning))
    mismatching = [ring for ring in aligning if not profile.matches(ring)]
    if len(mismatching) == len(aligning):
        return ", but mismatches"
    if mismatching and len(matching) + len(mismatching) == len(aligning) and matching[-1] in rings:
        return f", mismatches beyond {matching[-1].limit}"
    if mismatching and _can_list(mismatching):
        return f", mismatches in {_listed(mismatching)}"
    if mismatching or any(profile.mismatching_share(ring) >= SOME for ring in aligning):
        return ", mismatches in some"
    return ""


def _partly(ring: Ring) -> str:
    if ring.is_taxon:
        return f"some {ring.limit}"
    return ring.name if len(ring.species) == 1 else f"some of {ring.name}"


def _can_list(rings: list[Ring]) -> bool:
    """A name has room for one of them, or for a short pair."""
    return len(rings) < 2 or (len(rings) == 2 and len(_listed(rings)) <= LONGEST_PAIR)


def _listed(rings: list[Ring]) -> str:
    return " and ".join(ring.name for ring in rings)


def _species(rings: list[Ring]) -> list[str]:
    return [name for ring in rings for name in ring.species]
