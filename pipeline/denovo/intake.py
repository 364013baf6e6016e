"""From a lab's file to `entries`: one row for each annotation of each mutation, still as written."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from data.errors import InputError
from pipeline.denovo import vcf
from pipeline.denovo.columns import ALL_HEADINGS, Columns, detect, known_terms
from pipeline.denovo.multigene import SEVERAL, Annotation, split_annovar, split_lists
from pipeline.genes.resolve import GeneIndex
from pipeline.io.cells import blank_missing, capture, chromosome, per_distinct
from pipeline.io.source import Source
from pipeline.io.table import Table, heading_key, read_table
from pipeline.states.assemblies import sequence_key
from pipeline.variants.sites import LOCUS, read_sites

EXTRA_KEYS = ("SYMBOL", "HGNC_ID", "CANONICAL", "MANE_SELECT", "MANE", "IND")
PER_TRANSCRIPT_HEADINGS = ("uploadedvariation", "anneffect", "effeffect")
NOT_A_MUTATION = "not a mutation"


@dataclass(frozen=True, eq=False)
class Intake:
    table: Table
    columns: Columns
    entries: pd.DataFrame  # the index is the position of the entry's row in `table.cells`

    def cells(self, column: int) -> pd.Series:
        """Any column of the file, for each entry."""
        return self.table.cells[column].iloc[self.entries.index].set_axis(self.entries.index)

    def sequences(self) -> pd.Series:
        """Each entry's chromosome, without taking 23 and 24 for X and Y."""
        if "chrom" not in self.columns:
            return self.entries["chrom"]
        return per_distinct(blank_missing(self.cells(self.columns["chrom"])), sequence_key)

    def roles(self) -> dict[str, str]:
        return {role: self.table.label(column) for role, column in self.columns.items()}


def read_mutations(
    source: Source, index: GeneIndex, sheet: str | None = None, chosen: Mapping[str, str] | None = None
) -> Intake:
    table = read_table(source, ALL_HEADINGS.__contains__, sheet)
    table = vcf.flatten(table) if vcf.is_vcf(table) else _unpack_extra(table)
    table, columns = detect(table, index, chosen or {})
    table = _with_rows_above_header(table, columns)
    _check_row_lengths(table, columns)
    return Intake(table, columns, _entries(table, columns))


def _unpack_extra(table: Table) -> Table:
    """VEP's `Extra` holds KEY=value pairs. Those that matter become columns."""
    extra = table.find(["extra"])
    if extra is None:
        return table
    cells = table.cells.copy(deep=False)
    header = table.header + [""] * (cells.shape[1] - len(table.header))
    for key in EXTRA_KEYS:
        values = capture(cells[extra], f"(?i)(?:^|;) *{key}=(?P<value>[^;]*)")["value"]
        if (values != "").any():
            cells[len(header)] = values
            header.append(f"Extra {key}")
    return replace(table, header=header, cells=cells)


def _with_rows_above_header(table: Table, columns: Columns) -> Table:
    """Sorting a sheet can move its header below some of its mutations."""
    above = table.above.reindex(columns=table.cells.columns, fill_value="")
    if "consequence" in columns:
        is_data = known_terms(above[columns["consequence"]])
    else:
        is_data = above[columns.get("pos", columns.get("variant"))].str.fullmatch(rf"[0-9,]+|{LOCUS}")
    mutations = above[is_data & ~above[0].str.startswith("#")]
    return replace(table, cells=pd.concat([mutations, table.cells])) if len(mutations) else table


def _check_row_lengths(table: Table, columns: Columns) -> None:
    """An unquoted separator inside a cell shifts the rest of its row, which would misread it."""
    cells, width = table.cells, len(table.header)
    if not width or cells.shape[1] == width or heading_key(table.header[-1]).startswith("otherinfo"):
        return
    if "consequence" not in columns:
        return  # a shifted variant has no position or no alleles, and is listed so
    long = cells[(cells.iloc[:, width:] != "").any(axis=1)]
    is_term = pd.concat([known_terms(long[column]) for column in long], axis=1)
    at = columns["consequence"]
    spilled = is_term.iloc[:, width:].any(axis=1) | is_term.get(at + 1, False)
    shifted = spilled | (is_term.any(axis=1) & ~is_term[at])
    if shifted.any():
        raise InputError(
            "has more cells than the header, so a cell must hold the separator. Put such cells in quotes "
            '(from SnpSift, extract with -s ",").',
            table.file,
            shifted.idxmax(),
        )


def _entries(table: Table, columns: Columns) -> pd.DataFrame:
    cells = table.cells.reset_index(drop=True)
    empty = pd.Series("", index=cells.index, dtype="str")

    def text(role: str) -> pd.Series:
        return blank_missing(cells[columns[role]]) if role in columns else empty

    annotations = pd.DataFrame({name: text("gene" if name == "symbol" else name) for name in Annotation._fields})
    annotations = _split_rows(annotations, text("region"), text("aa_change"))
    sites = read_sites(text("chrom"), text("pos"), text("ref"), text("alt"), text("variant"))
    sites = sites.assign(chrom=per_distinct(sites["chrom"], chromosome), variant=text("variant"))
    sites = sites.assign(line=table.cells.index, person=text("person"), skip=_skips(table).array)
    entries = sites if len(sites) == len(annotations) else sites.loc[annotations.index]

    id_heading = heading_key(table.label(columns["gene_id"])) if "gene_id" in columns else ""
    prefix = "HGNC:" if "hgnc" in id_heading else "ENTREZ:" if "entrez" in id_heading else ""
    canonical = annotations["canonical"].str.lower().isin(["yes", "y", "true", "t", "1", "1.0", "canonical"])
    mane = annotations["mane"].str.contains(r"(?i)^(?:NM_|ENST|MANE.SELECT|yes$|true$|1$)")
    transcript = annotations["transcript"]
    if "transcript" not in columns and table.find(PER_TRANSCRIPT_HEADINGS) is not None:
        transcript = transcript.mask(transcript == "", "*")
    return entries.assign(
        symbol=annotations["symbol"].array,
        gene_id=annotations["gene_id"].str.replace(r"^(\d+)(?:[.,]0+)?$", prefix + r"\1", regex=True).array,
        transcript=transcript.array,
        consequence=annotations["consequence"].array,
        canonical=np.where(mane, 2, canonical).astype(np.int8),
    )


def _split_rows(annotations: pd.DataFrame, region: pd.Series, aa_change: pd.Series) -> pd.DataFrame:
    genes = annotations["symbol"].mask(annotations["symbol"] == "", annotations["gene_id"])
    several = genes.str.contains(SEVERAL) | region.str.contains(SEVERAL)
    consequence = annotations["consequence"]
    simple = annotations.assign(consequence=consequence.mask(consequence == "", region))[~several]
    if not several.any():
        return simple
    rows, index = [], []
    complex_rows = annotations.assign(region=region, aa_change=aa_change)[several]
    for at, (*fields, place, change) in zip(complex_rows.index, complex_rows.to_numpy(object), strict=True):
        row = Annotation(*fields)
        parts = split_annovar(row, place, change) if place else split_lists(row)
        rows += parts
        index += [at] * len(parts)
    return pd.concat([simple, pd.DataFrame(rows, index=index, dtype="str")]).sort_index(kind="stable")


def _skips(table: Table) -> pd.Series:
    cells = table.cells
    skip = cells[table.header.index(vcf.SKIP)] if vcf.SKIP in table.header else cells[0].str[:0]
    noise = cells[0].str.startswith("#") & ~cells[0].str.match(r"(?i)#(?:N/A|\d)")
    if len(table.header) > 1:
        noise |= (cells[0] == table.header[0]) & (cells[1] == table.header[1]) & (table.header[1] != "")
    return skip.mask(noise, NOT_A_MUTATION)
