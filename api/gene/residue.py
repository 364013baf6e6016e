"""One residue of a protein that someone asked for, and what lies there."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from conatlas.api.gene.protein import REVIEWED, Features
from conatlas.components import text
from conatlas.components.blocks import Column, Listing, Note
from conatlas.data.errors import InputError, some

PROTEIN_CHANGE = re.compile(r"p\.(?P<amino_acid>[A-Z][a-z]{2})?(?P<residue>[0-9]{1,6})(?![0-9])[\w*=?]{0,40}")
BASE_CHANGE = re.compile(r"c\.[\w*+>-]{1,60}|[\w.]{1,20}:[0-9,]{1,12} [ACGTN-]{1,60}>[ACGTN-]{1,60}")
CLINVAR_COLUMNS = [
    Column("variant", "Variant (GRCh38)"),
    Column("effect", "Effect"),
    Column("significance", "Significance"),
    Column("disease", "Disease"),
    Column("clinvar_id", "ClinVar ID"),
]


class Residue(NamedTuple):
    """A residue, with the `change` that was asked for and the genome's `amino_acid`. Either may be empty."""

    number: int
    change: str = ""
    amino_acid: str = ""

    @property
    def name(self) -> str:
        """What the plot calls it."""
        if self.change:
            return self.change
        return f"{self.amino_acid}{self.number}" if self.amino_acid else f"Residue {self.number:,}"


def residue_number(features: Features, typed: str) -> int:
    """The number, if the protein has such a residue. The stop codon counts as one."""
    protein = features.structure
    if not re.fullmatch(r"[0-9]{1,6}", typed) or not 1 <= int(typed) <= protein.residues + 1:
        raise InputError(
            f"{protein.gene} has no residue “{some([typed])}”: {protein.transcript} has {protein.residues:,}."
        )
    return int(typed)


def check_change(features: Features, residue: Residue) -> None:
    """Raise InputError unless the change can be one of this residue."""
    if not residue.change or BASE_CHANGE.fullmatch(residue.change):
        return
    change = PROTEIN_CHANGE.fullmatch(residue.change)
    if not change or int(change["residue"]) != residue.number:
        raise InputError(f"“{some([residue.change])}” is not a change of residue {residue.number:,}.")
    if residue.amino_acid and change["amino_acid"] not in (None, residue.amino_acid):
        raise InputError(
            f"{residue.change} does not fit: residue {residue.number:,} of {features.structure.transcript} is "
            f"{residue.amino_acid}. It may be numbered on another transcript."
        )


def what_lies_there(features: Features, residue: Residue, mutations: pd.DataFrame) -> Note:
    """Its exon, domain and regional constraint, and the mutations and ClinVar variants there."""
    protein = features.structure
    number = residue.number
    exons = dict.fromkeys(protein.exon_numbers(protein.codon_positions(number)).tolist())
    facts = [f"Residue {number:,} of {protein.transcript}, in exon {' and '.join(map(str, exons))}"]
    facts += [f"domain: {name}" for name in _around(features.domains, number)["name"]]
    facts += [f"regional missense obs/exp {text.fixed(ratio)}" for ratio in _around(features.regions, number)["oe"]]
    sentences = ["; ".join(facts) + "."]

    here = mutations[mutations["residue"].eq(number).fillna(value=False)]
    counts = here.groupby(["cohort", "effect"], sort=False).size()
    listed = "; ".join(f"{count:,} {effect} in {cohort}" for (cohort, effect), count in counts.items())
    sentences.append(f"De novo at this residue: {listed or 'none'}.")
    sentences.append(f"Well-reviewed pathogenic variants in ClinVar: {len(_clinvar_at(features, number)) or 'none'}.")
    change = PROTEIN_CHANGE.fullmatch(residue.change)
    if change and change["amino_acid"] and not residue.amino_acid:
        sentences.append(f"No stored genome confirms that it is {change['amino_acid']}.")
    # Without a change or an amino acid, the name would only repeat the first words.
    return Note(" ".join(sentences), title=residue.name if residue.change or residue.amino_acid else "")


def clinvar_there(features: Features, residue: Residue) -> Iterator[Listing]:
    """ClinVar's variants at the residue, if it has any."""
    variants = _clinvar_at(features, residue.number)
    if len(variants):
        written = [f"{row.chrom}:{row.start + 1} {row.ref}>{row.alt}" for row in variants.itertuples()]
        table = variants.assign(variant=written)
        note = f"{features.sources['clinvar'].title}: {REVIEWED}."
        yield Listing(f"ClinVar at residue {residue.number:,}", table, CLINVAR_COLUMNS, note)


def _around(spans: pd.DataFrame, residue: int) -> pd.DataFrame:
    return spans[(spans["first"] <= residue) & (residue <= spans["last"])]


def _clinvar_at(features: Features, residue: int) -> pd.DataFrame:
    return features.clinvar[features.clinvar["residue"].eq(residue).fillna(value=False)]
