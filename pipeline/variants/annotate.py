"""A file of variants written again, with columns or INFO keys added. No row is dropped."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from data.store import Dataset
from data.tsv import header_line, joined_rows, tsv_lines
from pipeline.alleles.lookup import STATUSES, letter_counts, variant_states
from pipeline.alleles.tables import coverage_text, method
from pipeline.io.cells import per_distinct
from pipeline.variants.reading import VariantBlock, VariantFile
from pipeline.variants.sites import check_letters


class Annotator(Protocol):
    @property
    def fields(self) -> dict[str, tuple[str, str]]:
        """Each column's VCF type and description."""

    def __call__(self, sites: pd.DataFrame) -> pd.DataFrame: ...

    def summary(self) -> list[str]: ...


@dataclass(eq=False)
class StateAnnotator:
    dataset: Dataset
    groups: pd.Series  # by state
    file: str
    strict: bool = True  # stop if many reference letters are wrong
    counts: Counter[str] = field(default_factory=Counter)
    letters: np.ndarray = field(default_factory=lambda: np.zeros(2, np.int64))

    @property
    def fields(self) -> dict[str, tuple[str, str]]:
        table = f"{self.dataset.name}, {self.dataset.manifest.assembly}, {method(self.dataset)}"
        return {
            "ref_state": ("Integer", f"Conservation state of the reference letter ({table})"),
            "alt_state": ("Integer", "The same for the alternate letter"),
            "ref_group": ("String", "Inferred group of the reference letter's state"),
            "alt_group": ("String", "The same for the alternate letter"),
            "state_status": ("String", f"One of {', '.join(STATUSES)}"),
        }

    def __call__(self, sites: pd.DataFrame) -> pd.DataFrame:
        found = variant_states(self.dataset, sites)
        self.counts.update(found["status"].value_counts().to_dict())
        self.letters += letter_counts(found)
        if self.strict:
            check_letters(self.letters, self.dataset, self.file)
        groups = {f"{side}_group": found[f"{side}_state"].map(self.groups).astype("str") for side in ("ref", "alt")}
        return found.assign(**groups, state_status=found["status"].astype("str"))[list(self.fields)]

    def summary(self) -> list[str]:
        lines = [f"States from {self.dataset.name} ({self.dataset.manifest.assembly}):"]
        lines += [f"{self.counts[s]:>11,} {s}: {meaning}" for s, meaning in STATUSES.items() if self.counts[s]]
        return lines + [coverage_text(self.dataset)] * (self.counts["uncovered"] > self.counts["ok"])


def _added(block: VariantBlock, annotators: Sequence[Annotator]) -> pd.DataFrame:
    return pd.concat([annotator(block.sites) for annotator in annotators], axis=1)


def as_table(variants: VariantFile, annotators: Sequence[Annotator]) -> Iterator[bytes]:
    """A row for each alternate allele. A column of the input gives way to one of ours by taking `_input`."""
    ours = [name for annotator in annotators for name in annotator.fields]
    theirs = [name + "_input" * (name in ours) for name in variants.header]
    header = header_line([theirs[0].lstrip("#"), *theirs[1:], *ours])
    for block in variants.blocks():
        added, cells = _added(block, annotators), block.cells.take(block.sites["row"]).reset_index(drop=True)
        several = block.sites["row"].duplicated(keep=False)
        if variants.alt_column is not None:
            cells[variants.alt_column] = cells[variants.alt_column].mask(several, block.sites["alt"])
        if "samples" in cells:
            samples = cells.pop("samples").str.split("\t", expand=True)
            cells = pd.concat([cells, samples.reindex(columns=range(len(theirs) - cells.shape[1]))], axis=1)
        yield (header + tsv_lines(pd.concat([cells, added], axis=1))).encode()
        header = ""


def as_vcf(variants: VariantFile, annotators: Sequence[Annotator]) -> Iterator[bytes]:
    """Keys of an earlier run are replaced."""
    fields = {name.upper(): about for annotator in annotators for name, about in annotator.fields.items()}
    keys = "|".join(map(re.escape, fields))
    lines = [line for line in variants.meta if not re.match(f"##INFO=<ID=({keys}),", line)]
    for key, (kind, about) in fields.items():
        plain = re.sub(r"[^\w ,.:()'-]", " ", about)
        lines.append(f'##INFO=<ID={key},Number=A,Type={kind},Description="{plain}">')
    header = "\n".join([*lines, "\t".join(variants.header), ""]).encode()
    for block in variants.blocks():
        info = (";" + block.cells["info"]).str.replace(f";({keys})=[^;]*|^;\\.$", "", regex=True)
        firsts = np.r_[np.flatnonzero(block.sites["allele"] == 0), len(block.sites)].astype(np.int32)
        for name, column in _added(block, annotators).items():
            values = per_distinct(column.astype("str").fillna(""), lambda value: quote(value, safe=":+") or ".")
            lists = pc.binary_join(pa.ListArray.from_arrays(firsts, pa.array(values.tolist(), pa.string())), ",")
            listed = pd.Series(pd.array(lists, "str"), info.index)
            info += (f";{name.upper()}=" + listed).mask(listed.str.fullmatch(r"[.,]+"), "")
        cells = block.cells.assign(info=info.str[1:])
        yield header + joined_rows(*[part for _, own in cells.items() for part in ("\t", own)][1:], "\n")
        header = b""
