"""A stored genome gives back the bases that it was given."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from conatlas.data.alleles import UNKNOWN_BASE
from conatlas.data.genome import AS_TEXT, BLOCK, GenomeReader, write_genome
from conatlas.data.manifest import Credit, Manifest
from conatlas.data.positional import chromosome_writer
from conatlas.data.store import Store

MARGIN = 50  # bases that are read beyond either end
TEXT_ROW = 200_000


def sequences():
    random = np.random.default_rng(1)
    long = random.integers(4, size=3 * BLOCK + 1001, dtype=np.uint8)
    long[random.integers(BLOCK, size=20_000)] = UNKNOWN_BASE
    long[BLOCK - 7 : 2 * BLOCK + TEXT_ROW + 3] = UNKNOWN_BASE
    whole_block = random.integers(4, size=BLOCK, dtype=np.uint8)
    return {"long": long, "block": whole_block, "short": np.uint8([4, 3, 2, 1, 0, 4]), "gap": np.uint8([4, 4])}


def write_as_text(draft, sequences):
    """As release 0.3.0 did."""
    sequences = dict(sequences)
    for chrom, bases in sequences.items():
        rows = [(start, bases[start : start + TEXT_ROW]) for start in range(0, len(bases), TEXT_ROW)]
        rows = [(start, part.tobytes().translate(AS_TEXT)) for start, part in rows if part.min() < UNKNOWN_BASE]
        if rows:
            with chromosome_writer(draft, "letters", chrom) as writer:
                for start, text in rows:
                    writer.write_table(pa.table([[chrom], [start], [start + len(text)], [text]], schema=writer.schema))
    draft.write("sequences", pd.DataFrame({"chrom": list(sequences), "size": list(map(len, sequences.values()))}))


@pytest.mark.parametrize("write", [write_genome, write_as_text])
def test_any_interval_or_position_has_its_bases_and_n_beyond_the_ends(tmp_path, write):
    written = sequences()
    store = Store(tmp_path)
    with store.draft("g", Manifest("genome", "g", Credit("simulated"))) as draft:
        write(draft, written.items())
    genome = GenomeReader(store.get("g", "genome"))

    random = np.random.default_rng(2)
    for chrom, bases in written.items():
        padded = np.pad(bases, MARGIN, constant_values=UNKNOWN_BASE)
        assert np.array_equal(genome.between(chrom, -MARGIN, len(bases) + MARGIN), padded)
        places = np.r_[random.integers(len(padded), size=300), len(padded) - np.arange(1, 2 * MARGIN)]
        assert np.array_equal(genome.at(chrom, places - MARGIN), padded[places])
        for start in places:
            expected = padded[start : start + random.integers(60)]
            assert np.array_equal(genome.between(chrom, start - MARGIN, start - MARGIN + len(expected)), expected)
