"""One class and one gene for each mutation, and a fate for each input row."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from conatlas.pipeline.core.cells import among, per_distinct, places_among
from conatlas.pipeline.denovo.fates import FATE_CODE, FATES, NOT_A_MUTATION
from conatlas.pipeline.denovo.model import Model
from conatlas.pipeline.denovo.uncalled import Uncalled, categories
from conatlas.pipeline.genome.effects import CLASS_OF_EFFECT, EFFECTS, NON_CODING, OTHER_CODING, SEVERITY, UNKNOWN
from conatlas.pipeline.genome.genes.resolve import GeneIndex
from conatlas.pipeline.genome.genes.spelling import clean
from conatlas.pipeline.genome.variants.terms import (
    LEGACY_TERMS,
    consequence_class,
    most_severe_effect,
    term_key,
    terms,
    without_legacy_splice_site,
)

ANY_TRANSCRIPT = "*"  # the transcript in a file that has a row for each, but does not name them
# For the fates that a user might put right, the column of the ledger that shows the cause.
CAUSE_COLUMN = {
    "no rate": "gene",
    "ambiguous gene": "gene",
    "unknown gene": "gene",
    "estimated rate": "gene",
    UNKNOWN: "consequence_as_written",
    "unmodelled class": "detail",
}
CAUSES_SHOWN = 5
LONGEST_CAUSE = 40  # characters


def mutation_numbers(entries: pd.DataFrame) -> np.ndarray:
    """The same number for entries that describe one mutation.

    A child has a variant once. With no child named, only different transcripts of one variant are known to
    be one mutation: a transcript that comes again is another child's.
    """
    has_person = entries["person"] != ""
    has_position = entries["start"].notna()
    # A name such as rs123 identifies a variant, and C>T does not.
    has_name = (entries["variant"].str.len() > 3) & ~entries["variant"].str.fullmatch(r"[ACGT>/-]+")
    identified = has_position | has_name
    by_variant = identified & (has_person | (entries["transcript"] == ANY_TRANSCRIPT))
    by_transcript = ~by_variant & (entries["transcript"] != "") & (identified | has_person)

    # Any other entry is merged only with those of its own line.
    keys = entries[["person", "chrom", "start", "ref", "alt", "skip"]].assign(
        variant=entries["variant"].mask(has_person & has_position, ""),
        symbol=entries["symbol"].str.upper().mask(identified, ""),
        line=entries["line"].mask(by_variant | by_transcript, 0),
    )
    keys.loc[keys["line"] > 0, "symbol"] = ""
    site = keys.groupby(list(keys.columns), sort=False, dropna=False).ngroup().to_numpy()

    occurrence = np.zeros(len(entries), dtype=np.int64)
    if by_transcript.any():
        rows = entries[by_transcript].assign(site=site[by_transcript])
        occurrence[by_transcript] = rows.groupby(["site", "transcript", "symbol"])["line"].rank(method="dense")
    return site * (occurrence.max(initial=0) + 1) + occurrence


def classify(
    entries: pd.DataFrame, model: Model, extras: Sequence[str], index: GeneIndex, *, as_published: bool
) -> pd.DataFrame:
    """The entries with `key`, `gene`, `match`, `effect`, `class`, `extra`, `fate` and `into` (the line kept).

    `extras` are the rate table's further classes, such as misD. One entry of each mutation is kept, and the others
    get the fate "merged".
    """
    entries = entries.reset_index(drop=True)
    genes = _genes_as_written(entries, model, index) if as_published else _resolved_genes(entries, model, index)
    table = pd.concat([entries, genes, _effects(entries, extras)], axis=1)
    model_row = places_among(table["key"], model.genes.index)
    table["fate"] = _fate_codes(table, model, model_row, as_published=as_published)

    kept = _kept_entries(table, in_model=model_row >= 0, use_marks=not as_published)
    table["into"] = entries["line"].to_numpy()[kept]
    merged = (kept != np.arange(len(kept))) & (entries["skip"] == "")
    fate_codes = table["fate"].mask(merged, FATE_CODE["merged"])
    table["fate"] = pd.Categorical.from_codes(fate_codes, list(FATES), ordered=True)
    return table.drop(columns="severity")


def _kept_entries(table: pd.DataFrame, in_model: np.ndarray, *, use_marks: bool) -> np.ndarray:
    """For each entry, the row of the one that stands for its mutation."""
    mutation = mutation_numbers(table)
    gene, _ = pd.factorize(table["key"].mask(table["key"] == "", table["symbol"] + table["gene_id"]), sort=True)
    # Within a gene, MANE (2) outranks canonical (1), and both the rest.
    mark = table["canonical"].to_numpy() if use_marks else np.zeros(len(table), np.int8)
    outranked = mark < pd.Series(mark).groupby([mutation, gene]).transform("max").to_numpy()
    coding_in_model = in_model & (table["severity"] <= SEVERITY[OTHER_CODING]).to_numpy()

    # The first of these decides, and the smaller value wins.
    preferences = [
        outranked,
        ~coding_in_model,
        table["severity"],
        table["fate"],
        mark == 0,  # between genes, a mark only breaks a tie
        gene,  # so that the order of rows cannot
        table["extra"] == "",
    ]
    order = np.lexsort([*reversed(preferences), mutation])
    is_best = np.ones(len(order), bool)
    is_best[1:] = np.diff(mutation[order]) != 0
    kept = np.empty(len(order), dtype=np.int64)
    kept[order] = order[is_best][np.cumsum(is_best) - 1]
    return kept


def _genes_as_written(entries: pd.DataFrame, model: Model, index: GeneIndex) -> pd.DataFrame:
    """A symbol is matched as it stands. Only a gene that is given by its ID alone is resolved."""
    found = index.resolve(entries["symbol"], entries["gene_id"], entries["chrom"])
    written = per_distinct(entries["symbol"], clean)
    only_id = (written == "") | written.str.match(r"ENSG\d|HGNC:")
    key = written.mask(only_id, found["gene"].str.upper())
    label = key.map(model.genes["label"]).fillna(entries["symbol"])
    match = found["match"].where(only_id, "as written")
    return pd.DataFrame({"key": key, "gene": label, "match": match, "candidates": found["candidates"]})


def _resolved_genes(entries: pd.DataFrame, model: Model, index: GeneIndex) -> pd.DataFrame:
    """By HGNC identity. Rows of the rate table that HGNC does not know, such as clone names, match by name."""
    found = index.resolve(entries["symbol"], entries["gene_id"], entries["chrom"])
    written = per_distinct(entries["symbol"], clean)
    outside_hgnc = model.genes.index[~among(model.genes.index, index.genes.index)]
    name_in_rates = written.map(dict(zip(outside_hgnc.str.upper(), outside_hgnc, strict=True)))
    by_name = name_in_rates.notna() & (found["match"] != "id")
    key = found["gene"].mask(by_name, name_in_rates).astype("str")
    return found.assign(key=key, gene=key, match=found["match"].mask(by_name, "as written"))


def _effects(entries: pd.DataFrame, extras: Sequence[str]) -> pd.DataFrame:
    extra_of_term = {term_key(name): name for name in extras}
    missense_terms = frozenset(term for term in extra_of_term if term.startswith("mis") or "missense" in term)

    def extra_class(cell: str) -> str:
        return next((extra_of_term[term] for term in terms(cell) if term in extra_of_term), "")

    cells = entries["consequence"]
    if any(LEGACY_TERMS.search(cell) for cell in cells.unique()):
        cells = per_distinct(cells, without_legacy_splice_site)
    severity = per_distinct(cells, lambda cell: SEVERITY[most_severe_effect(cell, missense_terms)], np.int8)
    extra = per_distinct(cells, extra_class)
    basic = per_distinct(severity, lambda rank: CLASS_OF_EFFECT.get(EFFECTS[rank], ""))
    return pd.DataFrame(
        {
            "severity": severity,
            "effect": pd.Categorical.from_codes(severity, EFFECTS),
            "class": basic.mask(basic == "", extra),
            "extra": extra,
        }
    )


def _fate_codes(table: pd.DataFrame, model: Model, model_row: np.ndarray, *, as_published: bool) -> np.ndarray:
    """Each entry's fate, were it a mutation's only one. `model_row` is -1 for a gene that the model lacks."""
    model_column = model.expected.columns.get_indexer(table["class"])
    no_class = model_column < 0
    has_rate = (model_row >= 0) & ~no_class & (model.expected.to_numpy()[model_row, model_column] > 0)
    unknown_term = (table["effect"] == UNKNOWN) & no_class
    unknown_gene = (model_row < 0) & table["match"].isin(["unknown", "as written"])
    lone_cell = (table["symbol"] == "") | (table["consequence"] == "")
    # The first that applies decides.
    rules = {
        NOT_A_MUTATION: unknown_term & unknown_gene & lone_cell & table["start"].isna(),
        UNKNOWN: unknown_term,
        NON_CODING: (table["effect"] == NON_CODING) & no_class,
        "unmodelled class": no_class,
        "estimated rate": has_rate & model.genes["estimated"].to_numpy()[model_row],
        "own trio count": has_rate & ~model.genes["in_totals"].to_numpy()[model_row],
        "counted": has_rate | as_published,
        "ambiguous gene": table["match"] == "ambiguous",
        "unknown gene": unknown_gene,
    }
    conditions = [np.asarray(condition) for condition in rules.values()]
    set_aside = table["skip"].map(FATE_CODE).fillna(-1).to_numpy(dtype=np.int8)
    codes = [FATE_CODE[fate] for fate in rules]
    return np.select([set_aside >= 0, *conditions], [set_aside, *codes], FATE_CODE["no rate"])


def row_ledger(classified: pd.DataFrame, model: Model) -> pd.DataFrame:
    """One row for each input row. `mutations` is how many it adds to the totals: a VCF line can hold several."""
    counted = (classified["fate"] == "counted").groupby(classified["line"]).sum()
    rows = classified.sort_values(["line", "fate"], kind="stable").drop_duplicates("line")
    return pd.DataFrame(
        {
            "line": rows["line"],
            "gene": rows["gene"].mask(rows["gene"] == "", rows["symbol"]),
            "class": rows["class"],
            "fate": rows["fate"],
            "detail": _details(rows, model),
            "mutations": counted.loc[rows["line"]].to_numpy(),
            "gene_as_written": rows["symbol"].mask(rows["symbol"] == "", rows["gene_id"]),
            "consequence_as_written": rows["consequence"],
        }
    ).reset_index(drop=True)


def _details(rows: pd.DataFrame, model: Model) -> pd.Series:
    """A few words on each row's fate or gene. A later note replaces an earlier one."""
    fate = rows["fate"]
    match = rows["match"]
    notes = [
        (match.isin(["recent", "previous"]), "former symbol"),
        (match == "alias", "alias"),
        (match == "date", "repaired from a date"),
        ((fate == "counted") & ~among(rows["key"], model.genes.index), "in totals only: the gene has no rate"),
        (fate == "ambiguous gene", rows["candidates"]),
        (fate == "unmodelled class", rows["effect"].astype("str")),
        (fate == "merged", "with line " + rows["into"][fate == "merged"].astype("str")),
    ]
    detail = pd.Series("", index=rows.index, dtype="str")
    for applies, note in notes:
        detail = detail.mask(applies, note)
    return detail


def with_uncalled(rows: pd.DataFrame, uncalled: Uncalled, index: GeneIndex) -> pd.DataFrame:
    """The ledger with a VCF's other lines too. Its texts become categories, since there can be millions of lines."""
    also_left_out = uncalled.beside_calls.reindex(rows["line"], fill_value="").array
    rows = rows.assign(detail=(rows["detail"] + "; " + also_left_out).str.strip("; "))
    lines = np.r_[rows["line"], uncalled.lines["line"]]
    order = np.argsort(lines, kind="stable")
    joined = {
        "line": lines[order],
        "fate": union_categoricals([rows["fate"].array, uncalled.lines["fate"].array]).take(order),
        "mutations": np.r_[rows["mutations"].to_numpy(np.int32), np.zeros(len(uncalled.lines), np.int32)][order],
    }
    for name, of_uncalled in _uncalled_texts(uncalled.lines, index).items():
        of_called = pd.Categorical(rows[name].astype("str"))
        joined[name] = union_categoricals([of_called, of_uncalled], sort_categories=True).take(order)
    return pd.DataFrame({name: joined[name] for name in rows.columns}, copy=False)


def _uncalled_texts(lines: pd.DataFrame, index: GeneIndex) -> dict[str, pd.Categorical]:
    """The ledger's columns of text, for lines without a mutation."""
    symbol = lines["symbol"].array
    consequence = lines["consequence"].array
    written = pd.Series(symbol.categories, dtype="str")
    genes = index.resolve(written)["gene"]
    classes = [consequence_class(cell) for cell in consequence.categories]
    return {
        "gene": categories(genes.mask(genes == "", written), symbol.codes),
        "class": categories(classes, consequence.codes),
        "detail": lines["detail"].array,
        "gene_as_written": symbol,
        "consequence_as_written": consequence,
    }


def ledger_summary(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows per fate, with the commonest causes where the user might put them right."""
    counts = rows["fate"].value_counts(sort=False)
    records = [(fate, count, FATES[fate], _commonest_causes(rows, fate)) for fate, count in counts.items() if count]
    return pd.DataFrame(records, columns=["fate", "rows", "meaning", "commonest"])


def _commonest_causes(rows: pd.DataFrame, fate: str) -> str:
    if fate not in CAUSE_COLUMN:
        return ""
    counts = rows[CAUSE_COLUMN[fate]][rows["fate"] == fate].value_counts()
    commonest = counts[counts > 0].sort_index().nlargest(CAUSES_SHOWN)
    return ", ".join(f"{cause[:LONGEST_CAUSE] or '(blank)'} ({count:,})" for cause, count in commonest.items())
