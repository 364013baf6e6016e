"""Mutability and consequences against mutating and translating."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conatlas.data.errors import InputError
from conatlas.data.sources import BUNDLED
from conatlas.data.store import Store
from conatlas.pipeline.genome.variants.consequences import consequences
from conatlas.pipeline.mutability.model import Inputs, open_model
from tests import made_up_genes as genes
from tests.conftest import quiet
from tests.made_up_genes import reverse, translate

MU = pd.read_csv(BUNDLED / "trinucleotide_rates.txt", sep=" ").set_index(["from", "to"])["mu_snp"].to_dict()
SEVERITY = ["outside", "synonymous_variant", "missense_variant", "inframe_insertion", "inframe_deletion", "start_lost"]
SEVERITY += ["stop_lost", "frameshift_variant", "stop_gained", "splice_donor_variant", "splice_acceptor_variant"]
CLASSES = {"synonymous_variant": "syn", "missense_variant": "mis", "start_lost": "mis", "stop_gained": "non"}
CLASSES |= {"stop_lost": "stop_lost", "splice_donor_variant": "splice", "splice_acceptor_variant": "splice"}


def opened(folder, text, models, chrom="chr1", **more):
    (folder / "g.fa").write_text(f">{chrom}\n{text}\n")
    (folder / "g.gtf").write_text(models)
    return open_model(Store(folder / "store"), Inputs(str(folder / "g.fa"), str(folder / "g.gtf"), **more), quiet)


def rates(*arguments, **more):
    with opened(*arguments, **more) as model:
        return model.rates(None)[0].set_index("gene"), model.sums.skipped


def naive_placed(text, parts, start, end, new):
    """On the plus strand: replace text[start:end], move the exons' edges along, and translate."""
    sites = {
        "splice_acceptor_variant": [a - 2 for a, _ in parts[1:]],
        "splice_donor_variant": [b for _, b in parts[:-1]],
    }
    for term, own in sites.items():
        if any({site, site + 1} & set(range(start, end)) or start == end == site + 1 for site in own):
            return term
    first, last = parts[0][0], parts[-1][1]
    if start == end and not (first < start < last and any(a <= start <= b for a, b in parts)):
        return "outside"
    if start < end and not any(a <= at < b for a, b in parts for at in range(start, end)):
        return "outside"
    if end - start != len(new) and (start < first or end > last):
        return "start_lost" if start < first else "stop_lost"
    mutated, grown = text[:start] + new + text[end:], len(new) - (end - start)
    coding = "".join(mutated[a + grown * (a > start) : b + grown * (b >= end)] for a, b in parts)
    old, protein = translate("".join(text[a:b] for a, b in parts)), translate(coding)
    if not coding.startswith("ATG"):
        return "start_lost"
    if grown % 3:
        if sum(at < start for a, b in parts for at in range(a, b)) < 3 * len(old) - 3:
            return "frameshift_variant"
        return "synonymous_variant" if protein.startswith(old) else "stop_lost"
    if protein.startswith(old):
        return "synonymous_variant"
    if "*" not in protein:
        return "stop_lost"
    if protein.index("*") < min(len(old), len(protein)) - 1:
        return "stop_gained"
    return "missense_variant" if not grown else "inframe_insertion" if grown > 0 else "inframe_deletion"


def naive(text, parts, mutated):
    """The mildest of all shortest ways to write the change."""
    grown, ways = len(mutated) - len(text), []
    for length in range(max(0, -grown), 20):
        for start in range(len(text) - length + 1):
            if mutated.startswith(text[:start]) and mutated[start + length + grown :] == text[start + length :]:
                ways.append(naive_placed(text, parts, start, start + length, mutated[start : start + length + grown]))
        if ways:
            return min(ways, key=SEVERITY.index)
    raise AssertionError


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 4), st.booleans(), st.booleans())
def test_every_kind_of_variant_gets_the_consequence_of_translating_it(
    tmp_path_factory, seed, exons, minus, stop_in_cds
):
    random = np.random.default_rng(seed)
    text, parts = genes.gene(random, 9, exons)
    written = parts
    if not stop_in_cds:
        kept = [at for a, b in parts for at in range(a, b)][-4] + 1
        written = [(a, min(b, kept)) for a, b in parts if a < kept]
    genome, exon_parts = genes.flipped(text, parts) if minus else (text, parts)
    models = genes.gtf("g", 1, "+-"[minus], genes.flipped(text, written)[1] if minus else written, kinds=["CDS"])
    models += genes.gtf("g", 1, "+-"[minus], exon_parts, kinds=["exon"])
    rows = [(at, genome[at], alt) for at in range(1, len(text) - 1) for alt in "ACGT" if alt != genome[at]]
    singles = len(rows)
    for at in random.integers(5, len(text) - 10, 120):
        ref, alt = (
            genome[at : at + random.choice([1, 1, 2, 3, 4, 7])],
            genes.letters(random, random.choice([0, 0, 1, 2, 3, 6])),
        )
        rows += [(at, ref, ref[0] + alt)] * (ref != ref[0] + alt)
    turn = reverse if minus else str
    expected = [naive(text, parts, turn(genome[:at] + alt + genome[at + len(ref) :])) for at, ref, alt in rows]
    with opened(tmp_path_factory.mktemp("gene"), genome, models) as model:
        found, letters = consequences(
            model.catalogue, pd.DataFrame(rows, columns=["start", "ref", "alt"]).assign(chrom="1")
        )
        table = model.rates(None)[0].iloc[0]
    assert letters.tolist() == [len(rows), 0]
    assert list(
        zip(rows, found["consequence"].where(found["consequence"].isin(SEVERITY), "outside"), strict=True)
    ) == list(zip(rows, expected, strict=True))
    sums = dict.fromkeys(CLASSES.values(), 0.0)
    for (at, _, alt), term in zip(rows[:singles], expected, strict=False):
        if term in CLASSES:
            sums[CLASSES[term]] += MU[turn(genome[at - 1 : at + 2]), turn(genome[at - 1] + alt + genome[at + 1])]
    assert table[list(sums)].tolist() == pytest.approx(list(sums.values()), rel=1e-12) and table["bp"] == 33
    assert table["lof"] == pytest.approx(sums["non"] + sums["splice"] + 33 * 6.334135e-10)


def test_one_rule_picks_the_transcript_and_the_rest_are_listed(tmp_path):
    text = "CC" + "ATG" * 20 + "TAACC" + "ATGTAAAAATAA" + "ATG" + "N" * 9 + "TAACC"

    def transcript(gene, name, start, end, more=""):
        return genes.gtf(gene, 1, "+", [(start, end)], more=more).replace(f"{gene}-1", name)

    models = [
        transcript("a", "longest", 2, 65),
        transcript("a", "canonical", 5, 65, ' tag "Ensembl_canonical";'),
        transcript("a", "mane", 8, 65, ' tag "MANE_Select";'),
        transcript("b", "broken", 2, 79, ' tag "MANE_Select";'),
        transcript("b", "short", 50, 65),
        transcript("b", "long", 20, 65),
        transcript("b", "decayed", 2, 65, ' transcript_type "nonsense_mediated_decay";'),
        transcript("c", "masked", 79, 94),
        transcript("d", "beyond", 59, 200),
        genes.gtf("e", 2, "+", [(2, 65)]) + genes.gtf("f", 1, "+", [(2, 65)], kinds=["exon"]),
    ]
    table, skipped = rates(tmp_path, text.lower(), "".join(models))
    assert table["transcript"].to_dict() == {"a": "mane", "b": "long"}
    reasons = skipped.set_index("transcript")["reason"]
    words = {"longest": "better", "canonical": "better", "broken": "stop codon", "short": "better", "masked": "are N"}
    words |= {"decayed": "type", "beyond": "off the end", "e-1": "not in the genome", "f-1": "no coding"}
    assert set(reasons.index) == set(words) and all(word in reasons[name] for name, word in words.items())


def test_mitochondria_have_their_own_code(tmp_path):
    text, parts = "CCATGTGAATAAGACC", [(2, 14)]
    with opened(tmp_path, text, genes.gtf("g", "MT", "+", parts), "chrM") as model:
        sites = pd.DataFrame({"chrom": "M", "start": [7, 10, 13], "ref": "A", "alt": ["G", "G", "C"]})
        assert consequences(model.catalogue, sites)[0]["consequence"].tolist() == [
            *["synonymous_variant"] * 2,
            "stop_lost",
        ]
    with pytest.raises(InputError, match="do not fit"):
        rates(tmp_path, text, genes.gtf("g", 1, "+", parts))


def test_an_n_takes_away_only_the_rates_that_depend_on_it(tmp_path):
    text, models = "CCATG" + "GCC" * 30 + "TAACC", genes.gtf("g", 1, "+", [(2, 98)])
    whole, holed = (rates(tmp_path, own, models)[0].loc["g"] for own in (text, text[:12] + "N" + text[13:]))
    lost = sum(MU[old, old[0] + new + old[2]] for old in ("CGC", "GCC", "CCG") for new in "ACGT" if new != old[1])
    assert (whole[["syn", "mis"]] - holed[["syn", "mis"]]).sum() == pytest.approx(lost)
