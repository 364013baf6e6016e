"""ConsHMM's model and emissions files, which are ChromHMM's formats."""

import hashlib
import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.cells import numbers, whole_numbers
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import Table, read_table

CHUNK = 200_000  # bases that ConsHMM decodes together
MAX_STATES = 500
MAX_SPECIES = 1000
EMISSIONS = ("aligned", "unaligned", "match", "mismatch")  # a model's arrays of states x species
FEATURE = re.compile(r"(.+)_(aligned|matched)", re.IGNORECASE)
STATE_LABEL = r"^[A-Za-z]{0,5}[ _]?(\d+)(?:[_ ].*)?$"
TOLERANCE = 1e-3  # of a sum of probabilities: spreadsheets round
GREATEST_PROBABILITY = 1 + 1e-9
# The cells of a model file's emissionprobs line. Every line begins with its kind.
EMISSION_CELLS = 6
KIND, STATE, _, FEATURE_NAME, VALUE, PROBABILITY = range(EMISSION_CELLS)


@dataclass(frozen=True, eq=False)
class StateModel:
    """Emissions are states x species. Each probability comes with its complement: 1 - p loses small values."""

    species: list[str]
    aligned: np.ndarray
    unaligned: np.ndarray
    match: np.ndarray  # given aligned
    mismatch: np.ndarray
    initial: np.ndarray | None = None  # an emissions file has neither this nor the next
    transitions: np.ndarray | None = None  # from x to

    @property
    def states(self) -> int:
        """How many there are. Users number them from 1."""
        return len(self.aligned)

    @property
    def matched(self) -> np.ndarray:
        """P(aligned) x P(match | aligned)."""
        return self.aligned * self.match

    def digest(self, *, dynamics: bool = False) -> str:
        """SHA-256 of the emissions, which say what each state number means; with `dynamics`, of everything."""
        arrays: list[np.ndarray | None] = [self.aligned, self.match]
        if dynamics:
            arrays += [self.unaligned, self.mismatch, self.initial, self.transitions]
        names = " ".join(self.species).encode()
        return hashlib.sha256(names + b"".join(np.asarray(array).tobytes() for array in arrays)).hexdigest()

    def renumbered(self, order: list[int]) -> "StateModel":
        """The same model, whose first state is this one's `order[0]`, counted from 0, and so on."""
        assert self.initial is not None and self.transitions is not None
        return StateModel(
            self.species,
            **{name: getattr(self, name)[order] for name in EMISSIONS},
            initial=self.initial[order],
            transitions=self.transitions[:, order][order],
        )

    def nearest_first(self) -> list[str]:
        """The species, from the one that aligns most in the average state. Decoding is quickest in this order."""
        return [self.species[column] for column in np.argsort(-self.aligned.mean(axis=0), kind="stable")]

    def with_species_order(self, species: list[str]) -> "StateModel":
        """The same model, with its species in another order."""
        columns = [self.species.index(name) for name in species]
        return replace(self, species=species, **{name: getattr(self, name)[:, columns] for name in EMISSIONS})


class _BySpecies(NamedTuple):
    """A value for each state and feature, as two arrays of states x species."""

    species: list[str]
    aligned: np.ndarray
    matched: np.ndarray


def model_text(model: StateModel, log_likelihood: float = 0.0, iterations: int = 0) -> str:
    """A ChromHMM model file. Features are in the order of ConsHMM's observation files, which ChromHMM insists on."""
    assert model.initial is not None and model.transitions is not None
    lines = [f"{model.states}\t{2 * len(model.species)}\tE\t{log_likelihood}\t{iterations}"]
    for state, probability in enumerate(model.initial, 1):
        lines.append(f"probinit\t{state}\t{probability}")
    for (row, column), probability in np.ndenumerate(model.transitions):
        lines.append(f"transitionprobs\t{row + 1}\t{column + 1}\t{probability}")

    features = []
    for column in np.argsort(model.species):
        species = model.species[column]
        features.append((f"{species}_aligned", model.unaligned[:, column], model.aligned[:, column]))
        features.append((f"{species}_matched", model.mismatch[:, column], model.match[:, column]))
    for row in range(model.states):
        for number, (feature, absent, present) in enumerate(features):
            lines.append(f"emissionprobs\t{row + 1}\t{number}\t{feature}\t0\t{absent[row]}")
            lines.append(f"emissionprobs\t{row + 1}\t{number}\t{feature}\t1\t{present[row]}")
    return "\n".join(lines) + "\n"


def read_model(source: Source) -> StateModel:
    """A model file, or a table of emissions, which gives a model without transitions."""
    table = read_table(source, lambda key: key.startswith("state") or key.endswith(("aligned", "matched")))
    if table.header:
        return _from_emissions_table(table)
    if (table.cells[KIND].str.lower() == "emissionprobs").any() and table.cells.shape[1] >= EMISSION_CELLS:
        return _from_model_file(table)
    raise InputError(
        "is not a ConsHMM model or emissions file. Choose model_N.txt, or emissions_N.txt with its "
        "SPECIES_aligned and SPECIES_matched columns.",
        source.name,
    )


def state_numbers(cells: pd.Series, file: str) -> pd.Series:
    """The numbers of states that are written as `7`, `E7` or `7_AM_Mam`. The index is the line."""
    states = whole_numbers(cells.str.replace(STATE_LABEL, r"\1", regex=True))
    is_bad = (states.fillna(0) < 1).to_numpy(dtype=bool)
    if is_bad.any():
        raise InputError(f"“{some(cells[is_bad][:1])}” is not a state. Use 7 or E7.", file, cells.index[is_bad][0])
    return states.astype(np.int64)


def _probabilities(cells: pd.Series, label: str, file: str) -> pd.Series:
    values = numbers(cells, label, file)
    is_bad = ~values.between(0, GREATEST_PROBABILITY)
    if is_bad.any():
        cause = f"“{cells[is_bad].iloc[0]}” under {label} is not a probability from 0 to 1."
        raise InputError(cause, file, is_bad.idxmax())
    return values.clip(upper=1)


def _state_count(states: pd.Series, file: str) -> int:
    """Refuses numbers that do not run from 1 without a gap."""
    count = int(states.max())
    if count > MAX_STATES:
        raise InputError(f"has more than the limit of {MAX_STATES} states.", file)
    missing = sorted(set(range(1, count + 1)) - set(states))
    if missing:
        raise InputError(f"has no emissions for state {some(missing)}. Copy the file again.", file)
    return count


def _by_species(by_feature: pd.DataFrame, file: str) -> _BySpecies:
    """Pair the features by name: files order them in different ways."""
    headings: dict[tuple[str, str], str] = {}
    for heading in by_feature.columns:
        feature = FEATURE.fullmatch(heading)
        if not feature:
            raise InputError(f"the feature “{heading}” is not SPECIES_aligned or SPECIES_matched.", file)
        name, half = feature.groups()
        headings[name, half.lower()] = heading
    species = list(dict.fromkeys(name for name, _ in headings))
    if len(species) > MAX_SPECIES:
        raise InputError(f"has more than the limit of {MAX_SPECIES:,} species.", file)
    missing = [f"{name}_{half}" for name in species for half in ("aligned", "matched") if (name, half) not in headings]
    if missing:
        raise InputError(f"lacks {some(missing)}. Each species needs both features.", file)
    return _BySpecies(
        species,
        aligned=by_feature[[headings[name, "aligned"] for name in species]].to_numpy(),
        matched=by_feature[[headings[name, "matched"] for name in species]].to_numpy(),
    )


def _from_emissions_table(table: Table) -> StateModel:
    file = table.file
    features = {column: name for column, name in enumerate(table.header) if FEATURE.fullmatch(name)}
    headed_state = (column for column, name in enumerate(table.header) if name.lower().startswith("state"))
    before_features = min(features, default=0) - 1
    state_column = next(headed_state, before_features)
    if not features or state_column < 0:
        raise InputError("needs a column of states, then SPECIES_aligned and SPECIES_matched columns.", file)
    if len(set(features.values())) < len(features):
        raise InputError("names a feature twice. Keep one column for each.", file)
    cells = table.cells[(table.cells[list(features)] != "").any(axis=1)]
    if cells.empty:
        raise InputError("holds no emissions. Copy the file again.", file)

    states = state_numbers(cells[state_column], file)
    repeated = states.duplicated()
    if repeated.any():
        raise InputError(f"state {states[repeated].iloc[0]} has a second row. Keep one.", file, repeated.idxmax())
    _state_count(states, file)
    values = pd.DataFrame({name: _probabilities(cells[column], name, file) for column, name in features.items()})
    species, aligned, match = _by_species(values.set_axis(states).sort_index(), file)
    return StateModel(species, aligned=aligned, unaligned=1 - aligned, match=match, mismatch=1 - match)


def _from_model_file(table: Table) -> StateModel:
    present, absent = _emission_lines(table)
    species, aligned, match = _by_species(present, table.file)
    _, unaligned, mismatch = _by_species(absent, table.file)
    return StateModel(
        species,
        aligned=aligned,
        unaligned=unaligned,
        match=match,
        mismatch=mismatch,
        initial=_distribution(table, "probinit", shape=(len(present),)),
        transitions=_distribution(table, "transitionprobs", shape=(len(present), len(present))),
    )


def _lines_of_kind(table: Table, kind: str) -> pd.DataFrame:
    return table.cells[table.cells[KIND].str.lower() == kind]


def _emission_lines(table: Table) -> tuple[pd.DataFrame, pd.DataFrame]:
    """States x features: the probability that the feature is present, and that it is absent."""
    file = table.file
    lines = _lines_of_kind(table, "emissionprobs")
    emissions = pd.DataFrame(
        {
            "state": state_numbers(lines[STATE], file),
            "feature": lines[FEATURE_NAME],
            "value": lines[VALUE],
            "p": _probabilities(lines[PROBABILITY], "emissionprobs", file),
        }
    )
    states = _state_count(emissions["state"], file)
    is_bad = emissions.duplicated(["state", "feature", "value"]) | ~emissions["value"].isin(["0", "1"])
    if is_bad.any():
        raise InputError("repeats an emission, or has a value other than 0 and 1.", file, is_bad.idxmax())
    features = emissions["feature"].unique()
    if len(emissions) != 2 * states * len(features) or _stated_sizes(table) not in ([], [states, len(features)]):
        raise InputError("lacks some of its emissions, as if cut short. Copy it again.", file, lines.index[-1])

    def with_value(value: str) -> pd.DataFrame:
        return emissions[emissions["value"] == value].pivot(index="state", columns="feature", values="p")[features]

    present, absent = with_value("1"), with_value("0")
    if not _sums_to_one((present + absent).to_numpy(), TOLERANCE):
        raise InputError("has emission probabilities that do not add up to 1. Copy it again.", file)
    return present, absent


def _stated_sizes(table: Table) -> list[int]:
    """The numbers of states and of features on the file's first line. Empty if it has no such line."""
    first_line = table.cells.loc[table.cells[KIND].str.isdecimal(), [0, 1]].head(1)
    return whole_numbers(first_line.stack()).fillna(0).tolist()


def _distribution(table: Table, kind: str, *, shape: tuple[int, ...]) -> np.ndarray:
    """From lines that hold a state for each axis, then a probability. The last axis sums to 1."""
    lines = _lines_of_kind(table, kind)
    states = shape[-1]
    places = tuple(state_numbers(lines[STATE + axis], table.file).to_numpy() - 1 for axis in range(len(shape)))
    values = np.full(shape, np.nan)
    if len(lines) == values.size and max(axis.max() for axis in places) < states:
        values[places] = _probabilities(lines[STATE + len(shape)], kind, table.file)
    if not _sums_to_one(values.sum(axis=-1), TOLERANCE * states):
        raise InputError(f"its {kind} lines are incomplete or do not add up to 1. Copy it again.", table.file)
    return values


def _sums_to_one(totals: np.ndarray, tolerance: float) -> bool:
    """Or to zero, which training leaves where it never saw the feature or the state."""
    return bool(((abs(totals - 1) < tolerance) | (totals == 0)).all())
