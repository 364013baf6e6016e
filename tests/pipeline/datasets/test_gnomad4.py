"""gnomAD 4.1's constraint table, from 238 genes of the real one on a loopback server."""

import base64
import hashlib
import io

import pandas as pd
import pytest

import conatlas
from conatlas.data import queries
from conatlas.data.errors import InputError
from conatlas.pipeline.datasets import gnomad4
from tests.makers import makers_server

NAME = "gnomad-4.1"


@pytest.fixture(scope="module")
def sample(mirror):
    return (mirror / "denovo/constraint/gnomad.v4.1.constraint_metrics_reduced.tsv").read_bytes()


@pytest.fixture
def fetch(own_store, monkeypatch):
    """Serves some bytes as Google does, and fetches them."""
    monkeypatch.setattr(gnomad4, "FEWEST_GENES", 200)
    with makers_server() as server:
        server.use(monkeypatch)

        def serve_and_fetch(data, hash_of=None):
            hashes = "crc32c=n03x6A=="
            if hash_of is not None:
                hashes += ", md5=" + base64.b64encode(hashlib.md5(hash_of).digest()).decode()
            server.put(gnomad4.GNOMAD_4_1.file.location, data, {"x-goog-hash": hashes})
            return conatlas.fetch(NAME, store=own_store)

        yield serve_and_fetch


def test_each_gene_has_the_published_scores_of_its_mane_or_canonical_transcript(fetch, sample, own_store):
    assert fetch(sample, hash_of=sample) == [NAME]
    ours = queries.table(own_store.get(NAME, "constraint"), "constraint")
    published = pd.read_csv(io.BytesIO(sample), sep="\t")
    published["transcript"] = published["transcript"].str.split(".").str[0]
    theirs = published.set_index("transcript").loc[ours["transcript"]]
    assert set(ours["symbol"]) == set(published["gene"]) and ours["symbol"].is_unique
    has_mane = theirs["gene"].isin(published["gene"][published["mane_select"]])
    assert theirs["mane_select"][has_mane].all() and theirs["canonical"][~has_mane].all()
    columns = {
        "pli": "lof.pLI",
        "obs_lof": "lof.obs",
        "exp_lof": "lof.exp",
        "oe_lof": "lof.oe",
        "oe_lof_lower": "lof.oe_ci.lower",
        "oe_lof_upper": "lof.oe_ci.upper",
        "lof_z": "lof.z_score",
        "oe_mis": "mis.oe",
        "mis_z": "mis.z_score",
        "syn_z": "syn.z_score",
    }
    for column, heading in columns.items():
        expected = pytest.approx(theirs[heading].to_numpy(), rel=2e-4, nan_ok=True)
        assert ours[column].to_numpy(float, na_value=float("nan")) == expected, column
    assert ours["chrom"].notna().all() and "outlier_syn" in set(ours["flags"])


def test_refseqs_row_counts_only_for_a_gene_that_ensembl_lacks(sample, index, tmp_path):
    rows = pd.read_csv(io.BytesIO(sample), sep="\t", dtype="str", na_filter=False)
    is_refseq = ~rows["transcript"].str.startswith("ENST")
    rows.loc[is_refseq & (rows["gene"] == "ADNP"), "gene"] = "ADNP1"  # an alias
    rows.loc[is_refseq & (rows["gene"] == "ARSA"), "gene"] = "NA"
    rows = rows[is_refseq | (rows["gene"] != "ASS1")]
    rows[rows["gene"].isin(["ADNP", "ADNP1", "ARSA", "NA", "ASS1"])].to_csv(tmp_path / "t.tsv", sep="\t", index=False)
    genes = gnomad4.gnomad4_constraint(tmp_path / "t.tsv", index)
    found = list(zip(genes["gene"], genes["transcript"].str[:2], genes["chrom"], strict=True))
    assert found == [("ADNP", "EN", "20"), ("ARSA", "EN", "22"), ("ASS1", "NM", "9")]


def test_googles_checksum_is_used(fetch, sample):
    with pytest.raises(InputError, match="checksum"):
        fetch(sample.replace(b"true", b"TRUE", 1), hash_of=sample)


def test_without_a_checksum_the_content_is_checked(fetch, sample, own_store):
    wrong = {
        "lacks the columns": b"<html>Please log in</html>",
        "not a table": b"",
        "cut short": sample[:-100],
        "only 3 genes": b"".join(sample.splitlines(keepends=True)[:29]),
    }
    for cause, data in wrong.items():
        with pytest.raises(InputError, match=cause):
            fetch(data)
    assert not own_store.exists(NAME)
