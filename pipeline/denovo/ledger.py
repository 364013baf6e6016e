"""One class and one gene for each mutation, and a fate for each input row."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from conatlas.pipeline.core.cells import among, per_distinct
from conatlas.pipeline.denovo.fates import FATE, FATES, NOT_A_MUTATION
from conatlas.pipeline.denovo.model import Model
from conatlas.pipeline.denovo.uncalled import Uncalled, categories
from conatlas.pipeline.genome.genes.resolve import GeneIndex
from conatlas.pipeline.genome.genes.spelling import clean
from conatlas.pipeline.genome.variants.terms import (
    CLASS_OF_EFFECT,
    EFFECTS,
    LEGACY_TERMS,
    NON_CODING,
    SEVERITY,
    UNKNOWN,
    effect,
    term_key,
    terms,
    without_legacy_splice_site,
)


def mutation_numbers(entries: pd.DataFrame) -> np.ndarray:
    """The same number for entries that describe one mutation.

    A child has a variant once. With no child named, only different transcripts of one variant are known to
    be one mutation: a transcript that comes again is another child's.
    """
    has_person, has_transcript = entries["person"] != "", entries["transcript"] != ""
    placed = entries["start"].notna()
    named = ~placed & (entries["variant"].str.len() > 3) & ~entries["variant"].str.fullmatch(r"[ACGT>/-]+")
    exact = (has_person | (entries["transcript"] == "*")) & (placed | named)
    by_transcript = has_transcript & (placed | named | has_person) & ~exact
    keys = entries[["person", "chrom", "start", "ref", "alt", "skip"]].assign(
        variant=entries["variant"].where(~(has_person & placed), ""),
        symbol=entries["symbol"].str.upper().where(~placed & ~named, ""),
        line=entries["line"].where(~exact & ~by_transcript, 0),
    )
    keys.loc[keys["line"] > 0, "symbol"] = ""
    site = keys.groupby(list(keys.columns), sort=False, dropna=False).ngroup().to_numpy()
    repeat = np.zeros(len(entries), dtype=np.int64)
    if by_transcript.any():
        rows = entries[by_transcript].assign(site=site[by_transcript])
        repeat[by_transcript] = rows.groupby(["site", "transcript", "symbol"])["line"].rank(method="dense")
    return site * (repeat.max(initial=0) + 1) + repeat


def classify(
    entries: pd.DataFrame, model: Model, extras: Sequence[str], index: GeneIndex, *, as_published: bool
) -> pd.DataFrame:
    """The entries with `key`, `gene`, `match`, `effect`, `class`, `extra`, `fate` and `into` (the line kept)."""
    entries = entries.reset_index(drop=True)
    table = pd.concat(
        [entries, _genes(entries, model, index, as_published=as_published), _effects(entries, extras)], axis=1
    )
    row = model.genes.index.get_indexer(table["key"])
    table["fate"] = _fates(table, model, row, as_published=as_published)

    mutation = mutation_numbers(entries)
    canonical = entries["canonical"].to_numpy() * (not as_published)
    gene = pd.factorize(table["key"].mask(table["key"] == "", table["symbol"] + table["gene_id"]), sort=True)[0]
    # MANE outranks canonical, and both the rest, within a gene. Between genes, a mark only breaks a tie.
    outranked = canonical < pd.Series(canonical).groupby([mutation, gene]).transform("max").to_numpy()
    usable = (row >= 0) & (table["severity"] <= SEVERITY["other coding"]).to_numpy()
    # The gene's name breaks the last tie, so that the order of rows cannot.
    order = np.lexsort(
        (
            table["extra"] == "",
            gene,
            canonical == 0,
            table["fate"],
            table["severity"],
            ~usable,
            outranked,
            mutation,
        )
    )
    first = np.r_[True, mutation[order][1:] != mutation[order][:-1]][: len(order)]
    kept = np.empty(len(order), dtype=np.int64)
    kept[order] = order[first][np.cumsum(first) - 1]
    table["into"] = entries["line"].to_numpy()[kept]
    merged = (kept != np.arange(len(kept))) & (entries["skip"] == "")
    table["fate"] = pd.Categorical.from_codes(table["fate"].mask(merged, FATE["merged"]), list(FATES), ordered=True)
    return table.drop(columns="severity")


def _genes(entries: pd.DataFrame, model: Model, index: GeneIndex, *, as_published: bool) -> pd.DataFrame:
    found = index.resolve(entries["symbol"], entries["gene_id"], entries["chrom"])
    written = per_distinct(entries["symbol"], clean)
    if as_published:
        only_id = (written == "") | written.str.match(r"ENSG\d|HGNC:")
        key = written.mask(only_id, found["gene"].str.upper())
        label = key.map(model.genes["label"]).fillna(entries["symbol"])
        match = found["match"].where(only_id, "as written")
        return pd.DataFrame({"key": key, "gene": label, "match": match, "candidates": found["candidates"]})
    # Rows of the rate table that HGNC does not know, such as clone names, still match by their own name.
    nameless = model.genes.index[~among(model.genes.index, index.genes.index)]
    own = written.map(dict(zip(nameless.str.upper(), nameless, strict=True)))
    use_own = own.notna() & (found["match"] != "id")
    key = found["gene"].mask(use_own, own).astype("str")
    return found.assign(key=key, gene=key, match=found["match"].mask(use_own, "as written"))


def _effects(entries: pd.DataFrame, extras: Sequence[str]) -> pd.DataFrame:
    by_term = {term_key(name): name for name in extras}
    missense = frozenset(term for term in by_term if term.startswith("mis") or "missense" in term)
    cells = entries["consequence"]
    if any(LEGACY_TERMS.search(cell) for cell in cells.unique()):
        cells = per_distinct(cells, without_legacy_splice_site)
    severity = per_distinct(cells, lambda cell: SEVERITY[effect(cell, missense)], np.int8)
    extra = per_distinct(cells, lambda cell: next((by_term[t] for t in terms(cell) if t in by_term), ""))
    basic = per_distinct(severity, lambda rank: CLASS_OF_EFFECT.get(EFFECTS[rank], ""))
    return pd.DataFrame(
        {
            "severity": severity,
            "effect": pd.Categorical.from_codes(severity, EFFECTS),
            "class": basic.mask(basic == "", extra),
            "extra": extra,
        }
    )


def _fates(table: pd.DataFrame, model: Model, row: np.ndarray, *, as_published: bool) -> np.ndarray:
    column = model.expected.columns.get_indexer(table["class"])
    rated = (row >= 0) & (column >= 0) & (model.expected.to_numpy()[row, column] > 0)
    unknown_term = (table["effect"] == UNKNOWN) & (column < 0)
    no_gene = (row < 0) & table["match"].isin(["unknown", "as written"])
    lone_cell = (table["symbol"] == "") | (table["consequence"] == "")
    skip = table["skip"].map(FATE).fillna(-1).to_numpy(dtype=np.int8)
    rules = [
        (skip >= 0, skip),
        (unknown_term & no_gene & lone_cell & table["start"].isna(), FATE[NOT_A_MUTATION]),
        (unknown_term, FATE[UNKNOWN]),
        ((table["effect"] == NON_CODING) & (column < 0), FATE[NON_CODING]),
        (column < 0, FATE["unmodelled class"]),
        (rated & model.genes["estimated"].to_numpy()[row], FATE["estimated rate"]),
        (rated & ~model.genes["in_totals"].to_numpy()[row], FATE["own trio count"]),
        (rated | as_published, FATE["counted"]),
        (table["match"] == "ambiguous", FATE["ambiguous gene"]),
        (no_gene, FATE["unknown gene"]),
    ]
    return np.select([np.asarray(rule) for rule, _ in rules], [fate for _, fate in rules], FATE["no rate"])


def row_ledger(classified: pd.DataFrame, model: Model) -> pd.DataFrame:
    """One row for each input row. `mutations` is how many it adds to the totals: a VCF line can hold several."""
    counted = (classified["fate"] == "counted").groupby(classified["line"]).sum()
    rows = classified.sort_values(["line", "fate"], kind="stable").drop_duplicates("line")
    fate, match = rows["fate"], rows["match"]
    detail = pd.Series("", index=rows.index, dtype="str")
    notes = [
        (match.isin(["recent", "previous"]), "former symbol"),
        (match == "alias", "alias"),
        (match == "date", "repaired from a date"),
        (
            (fate == "counted") & ~among(rows["key"], model.genes.index),
            "in totals only: the gene has no rate",
        ),
        (fate == "ambiguous gene", rows["candidates"]),
        (fate == "unmodelled class", rows["effect"].astype("str")),
        (fate == "merged", "with line " + rows["into"][fate == "merged"].astype("str")),
    ]
    for where, note in notes:
        detail = detail.mask(where, note)
    return pd.DataFrame(
        {
            "line": rows["line"],
            "gene": rows["gene"].mask(rows["gene"] == "", rows["symbol"]),
            "class": rows["class"],
            "fate": fate,
            "detail": detail,
            "mutations": counted.loc[rows["line"]].to_numpy(),
            "gene_as_written": rows["symbol"].mask(rows["symbol"] == "", rows["gene_id"]),
            "consequence_as_written": rows["consequence"],
        }
    ).reset_index(drop=True)


def with_uncalled(rows: pd.DataFrame, uncalled: Uncalled, index: GeneIndex) -> pd.DataFrame:
    """The ledger with a VCF's other lines too. Its texts become categories, since there can be millions of lines."""
    others = uncalled.beside_calls.reindex(rows["line"], fill_value="").array
    detail = (rows["detail"] + "; " + others).str.strip("; ")
    symbol, consequence = uncalled.lines["symbol"].array, uncalled.lines["consequence"].array
    written = pd.Series(symbol.categories, dtype="str")
    genes = index.resolve(written)["gene"]
    classes = [CLASS_OF_EFFECT.get(effect(cell), "") for cell in consequence.categories]
    texts = {
        "gene": categories(genes.mask(genes == "", written), symbol.codes),
        "class": categories(classes, consequence.codes),
        "detail": uncalled.lines["detail"].array,
        "gene_as_written": symbol,
        "consequence_as_written": consequence,
    }
    lines = np.r_[rows["line"], uncalled.lines["line"]]
    order = np.argsort(lines, kind="stable")
    joined = {
        "line": lines[order],
        "fate": union_categoricals([rows["fate"].array, uncalled.lines["fate"].array]).take(order),
        "mutations": np.r_[rows["mutations"].to_numpy(np.int32), np.zeros(len(uncalled.lines), np.int32)][order],
    }
    for name, column in texts.items():
        called = pd.Categorical((detail if name == "detail" else rows[name]).astype("str"))
        joined[name] = union_categoricals([called, column], sort_categories=True).take(order)
    return pd.DataFrame({name: joined[name] for name in rows.columns}, copy=False)


def ledger_summary(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows per fate, with the commonest culprits where the user might put them right."""
    culprit = dict.fromkeys(["no rate", "ambiguous gene", "unknown gene", "estimated rate"], "gene")
    culprit |= {UNKNOWN: "consequence_as_written", "unmodelled class": "detail"}
    records = []
    for fate, count in rows["fate"].value_counts(sort=False).items():
        if count:
            values = rows[culprit[fate]][rows["fate"] == fate].value_counts() if fate in culprit else pd.Series()
            top = values[values > 0].sort_index().nlargest(5).items() if len(values) else []
            records.append((fate, count, FATES[fate], ", ".join(f"{v[:40] or '(blank)'} ({n:,})" for v, n in top)))
    return pd.DataFrame(records, columns=["fate", "rows", "meaning", "commonest"])
