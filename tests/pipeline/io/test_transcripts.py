import io

import pytest

from conatlas.data.errors import InputError
from conatlas.pipeline.io.transcripts import read_transcripts
from tests import made_up

EXONS = [("exon", 101, 200), ("exon", 301, 400)]
CDS = [("CDS", 301, 350)]


def gff(rows, attributes):
    return made_up.table(["chr1", "x", *row, ".", "-", 0, attributes] for row in rows)


FORMATS = {
    "gtf": gff(
        [*EXONS, *CDS, ("CDS", 154, 200), ("stop_codon", 151, 153)], 'gene_id "g"; transcript_id "T"; gene_name "T";'
    ),
    "gff3": gff([("gene", 101, 400)], "ID=g;Name=%54")
    + gff([("mRNA", 101, 400)], "ID=rna-T;Parent=g;transcript_id=T")
    + gff([("CDS", 151, 200), *CDS, *EXONS], "Parent=rna-T"),
    "jgi": gff([*EXONS, *CDS, ("CDS", 151, 200), ("stop_codon", 151, 153)], 'name "T"; transcriptId 7'),
    "bed12": "track name=x\nchr1\t100\t400\tT\t0\t-\t150\t350\t0\t2\t100,100,\t0,200,\n",
}


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_transcript(kind):
    (row,) = read_transcripts(io.BytesIO(FORMATS[kind].encode()), "genes").itertuples()
    assert (row.symbol, row.transcript, row.strand, row.start, row.end) == ("T", "T", "-", 100, 400)
    assert (row.exons, row.cds) == ([100, 200, 300, 400], [150, 200, 300, 350])


def test_the_sequences_that_end_a_gff3_are_not_read():
    text = FORMATS["gff3"] + "##FASTA\n>chr1\nACGT\n"
    assert len(read_transcripts(io.BytesIO(text.encode()), "genes")) == 1


def test_a_bed_without_blocks_is_refused():
    with pytest.raises(InputError, match="line 1: is not BED12"):
        read_transcripts(io.BytesIO(b"chr1\t1\t9\tname\n"), "genes")
