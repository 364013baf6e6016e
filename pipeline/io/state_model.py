"""ConsHMM's model and emissions files, which are ChromHMM's formats."""

import hashlib
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.cells import numbers, whole_numbers
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.table import Table, read_table

MAX_STATES = 500
MAX_SPECIES = 1000
FEATURE = re.compile(r"(.+)_(aligned|matched)", re.IGNORECASE)
TOLERANCE = 1e-3  # spreadsheets round


@dataclass(frozen=True, eq=False)
class StateModel:
    """Arrays are states x species. Each probability comes with its complement: 1 - p loses small values."""

    species: list[str]
    aligned: np.ndarray
    unaligned: np.ndarray
    match: np.ndarray  # given aligned
    mismatch: np.ndarray
    initial: np.ndarray | None = None
    transitions: np.ndarray | None = None

    @property
    def states(self) -> int:
        return len(self.aligned)

    @property
    def matched(self) -> np.ndarray:
        return self.aligned * self.match

    def digest(self, *, dynamics: bool = False) -> str:
        """Of the emissions, which say what each state number means; with `dynamics`, of everything."""
        arrays = [
            self.aligned,
            self.match,
            *([self.unaligned, self.mismatch, self.initial, self.transitions] * dynamics),
        ]
        names = " ".join(self.species).encode()
        return hashlib.sha256(names + b"".join(np.asarray(array).tobytes() for array in arrays)).hexdigest()

    def renumbered(self, order: list[int]) -> "StateModel":
        assert self.initial is not None and self.transitions is not None
        arrays = (self.aligned, self.unaligned, self.match, self.mismatch, self.initial, self.transitions[:, order])
        return StateModel(self.species, *(array[order] for array in arrays))


def model_text(model: StateModel, log_likelihood: float = 0.0, iterations: int = 0) -> str:
    """Features are in the order of ConsHMM's observation files, which ChromHMM insists on."""
    assert model.initial is not None and model.transitions is not None
    lines = [f"{model.states}\t{2 * len(model.species)}\tE\t{log_likelihood}\t{iterations}"]
    lines += [f"probinit\t{i + 1}\t{p}" for i, p in enumerate(model.initial)]
    lines += [f"transitionprobs\t{i + 1}\t{j + 1}\t{p}" for (i, j), p in np.ndenumerate(model.transitions)]
    halves = {"aligned": (model.unaligned, model.aligned), "matched": (model.mismatch, model.match)}
    features = [(column, half) for column in np.argsort(model.species) for half in halves]
    lines += [
        f"emissionprobs\t{state + 1}\t{number}\t{model.species[column]}_{half}\t{value}\t{p[state, column]}"
        for state in range(model.states)
        for number, (column, half) in enumerate(features)
        for value, p in enumerate(halves[half])
    ]
    return "\n".join(lines) + "\n"


def read_model(source: Source) -> StateModel:
    table = read_table(source, lambda key: key.startswith("state") or key.endswith(("aligned", "matched")))
    if table.header:
        return _from_emissions(table)
    if (table.cells[0].str.lower() == "emissionprobs").any() and table.cells.shape[1] >= 6:
        return _from_model(table)
    raise InputError(
        "is not a ConsHMM model or emissions file. Choose model_N.txt, or emissions_N.txt with its "
        "SPECIES_aligned and SPECIES_matched columns.",
        source.name,
    )


def state_numbers(cells: pd.Series, file: str) -> pd.Series:
    """States as `7`, `E7` or `7_AM_Mam`."""
    states = whole_numbers(cells.str.replace(r"^[A-Za-z]{0,5}[ _]?(\d+)(?:[_ ].*)?$", r"\1", regex=True))
    if (bad := (states.fillna(0) < 1).to_numpy(dtype=bool)).any():
        raise InputError(f"“{some(cells[bad][:1])}” is not a state. Use 7 or E7.", file, cells.index[bad][0])
    return states.astype(np.int64)


def _probabilities(cells: pd.Series, label: str, file: str) -> pd.Series:
    values = numbers(cells, label, file)
    if (bad := ~values.between(0, 1 + 1e-9)).any():
        raise InputError(f"“{cells[bad].iloc[0]}” under {label} is not a probability from 0 to 1.", file, bad.idxmax())
    return values.clip(upper=1)


def _check_states(states: pd.Series, file: str) -> int:
    count = int(states.max())
    if count > MAX_STATES:
        raise InputError(f"has more than the limit of {MAX_STATES} states.", file)
    if missing := sorted(set(range(1, count + 1)) - set(states)):
        raise InputError(f"has no emissions for state {some(missing)}. Copy the file again.", file)
    return count


def _halves(emissions: pd.DataFrame, file: str) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Pair features by name: files order them in different ways."""
    columns: dict[tuple[str, str], str] = {}
    for name in emissions.columns:
        if not (feature := FEATURE.fullmatch(name)):
            raise InputError(f"the feature “{name}” is not SPECIES_aligned or SPECIES_matched.", file)
        columns[feature[1], feature[2].lower()] = name
    species = list(dict.fromkeys(name for name, _ in columns))
    if len(species) > MAX_SPECIES:
        raise InputError(f"has more than the limit of {MAX_SPECIES:,} species.", file)
    halves = ("aligned", "matched")
    if missing := [f"{name}_{half}" for name in species for half in halves if (name, half) not in columns]:
        raise InputError(f"lacks {some(missing)}. Each species needs both features.", file)
    aligned, match = (emissions[[columns[name, half] for name in species]].to_numpy() for half in halves)
    return species, aligned, match


def _from_emissions(table: Table) -> StateModel:
    features = {column: name for column, name in enumerate(table.header) if FEATURE.fullmatch(name)}
    at = next(
        (c for c, name in enumerate(table.header) if name.lower().startswith("state")), min(features, default=0) - 1
    )
    if not features or at < 0:
        raise InputError("needs a column of states, then SPECIES_aligned and SPECIES_matched columns.", table.file)
    if len(set(features.values())) < len(features):
        raise InputError("names a feature twice. Keep one column for each.", table.file)
    cells = table.cells[(table.cells[list(features)] != "").any(axis=1)]
    if cells.empty:
        raise InputError("holds no emissions. Copy the file again.", table.file)
    states = state_numbers(cells[at], table.file)
    if (again := states.duplicated()).any():
        raise InputError(f"state {states[again].iloc[0]} has a second row. Keep one.", table.file, again.idxmax())
    _check_states(states, table.file)
    values = pd.DataFrame({name: _probabilities(cells[c], name, table.file) for c, name in features.items()})
    species, aligned, match = _halves(values.set_axis(states).sort_index(), table.file)
    return StateModel(species, aligned, 1 - aligned, match, 1 - match)


def _from_model(table: Table) -> StateModel:
    cells, file = table.cells, table.file
    kind = cells[0].str.lower()
    rows = cells[kind == "emissionprobs"]
    long = pd.DataFrame({"state": state_numbers(rows[1], file), "feature": rows[3], "value": rows[4]}).assign(
        p=_probabilities(rows[5], "emissionprobs", file)
    )
    count = _check_states(long["state"], file)
    if (bad := long.duplicated(["state", "feature", "value"]) | ~long["value"].isin(["0", "1"])).any():
        raise InputError("repeats an emission, or has a value other than 0 and 1.", file, bad.idxmax())
    features = long["feature"].unique()
    sizes = whole_numbers(cells.loc[cells[0].str.isdecimal(), [0, 1]].head(1).stack()).fillna(0).tolist()
    if len(long) != 2 * count * len(features) or sizes not in ([], [count, len(features)]):
        raise InputError("lacks some of its emissions, as if cut short. Copy it again.", file, rows.index[-1])
    yes, no = (long[long["value"] == v].pivot(index="state", columns="feature", values="p")[features] for v in "10")
    total = (yes + no).to_numpy()
    # Training leaves both at zero where it never saw the feature.
    if not ((abs(total - 1) < TOLERANCE) | (total == 0)).all():
        raise InputError("has emission probabilities that do not add up to 1. Copy it again.", file)
    species, aligned, match = _halves(yes, file)
    _, unaligned, mismatch = _halves(no, file)
    initial = _distribution(cells[kind == "probinit"], 1, count, "probinit", file)
    transitions = _distribution(cells[kind == "transitionprobs"], 2, count, "transitionprobs", file)
    return StateModel(species, aligned, unaligned, match, mismatch, initial, transitions)


def _distribution(rows: pd.DataFrame, dimensions: int, states: int, label: str, file: str) -> np.ndarray:
    where = tuple(state_numbers(rows[1 + axis], file).to_numpy() - 1 for axis in range(dimensions))
    values = np.full((states,) * dimensions, np.nan)
    if len(rows) == values.size and max(axis.max() for axis in where) < states:
        values[where] = _probabilities(rows[1 + dimensions], label, file)
    total = values.sum(axis=-1)
    if not ((abs(total - 1) < TOLERANCE * states) | (total == 0)).all():
        raise InputError(f"its {label} lines are incomplete or do not add up to 1. Copy it again.", file)
    return values
