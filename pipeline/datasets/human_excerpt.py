"""Move the hg38 8-way slice to true coordinates. data/bundled/rebuild_states.sh runs this module."""

import gzip
import re
import sys
from pathlib import Path

import pandas as pd

OFFSET = 186_963
CHR16_SIZE = 90_338_345
GTF_COLUMNS = ["chrom", "source", "feature", "start", "end", "score", "strand", "phase", "attributes"]
REFERENCE_ROW = re.compile(r"^(s\thg38\.chr16\t)(\d+)(\t\d+\t\+\t)\d+", re.MULTILINE)


def moved_alignment(folder: Path) -> str:
    """Only the reference moves: the other rows keep the coordinates of their own slices."""
    files = sorted(folder.glob("*.maf.gz"), key=lambda path: int(re.split(r"[.-]", path.name)[1]))
    text = "\n".join(gzip.decompress(path.read_bytes()).decode() for path in files)
    moved, count = REFERENCE_ROW.subn(lambda row: f"{row[1]}{int(row[2]) + OFFSET}{row[3]}{CHR16_SIZE}", text)
    assert count == text.count("s\thg38."), "a reference row is on the minus strand"
    return moved


def moved_genes(gtf: Path, mane: Path) -> pd.DataFrame:
    """A transcript that MANE lacks takes the symbol of the MANE gene that covers most of it on its strand, if any."""
    rows = pd.read_csv(gtf, sep="\t", names=GTF_COLUMNS, dtype={"score": str})
    rows[["start", "end"]] += OFFSET
    genes = pd.read_csv(mane, sep="\t").query("GRCh38_chr == 'NC_000016.10'")
    transcripts = rows["attributes"].str.extract(r'transcript_id "([^"]+)"', expand=False)
    symbols = {name: _symbol(name, features, genes) for name, features in rows.groupby(transcripts)}
    rows["attributes"] = rows["attributes"].str.strip() + ' gene_name "' + transcripts.map(symbols) + '";'
    return rows


def _symbol(transcript: str, features: pd.DataFrame, genes: pd.DataFrame) -> str:
    by_accession = genes["symbol"][genes["RefSeq_nuc"].str.startswith(f"{transcript}.")]
    if len(by_accession):
        return by_accession.iloc[0]
    start = features["start"].min()
    end = features["end"].max()
    overlap = genes["chr_end"].clip(upper=end) - genes["chr_start"].clip(lower=start)
    same_strand = genes["chr_strand"] == features["strand"].iloc[0]
    covering = overlap[same_strand & (2 * overlap > end - start)]
    return genes["symbol"][covering.idxmax()] if len(covering) else transcript


if __name__ == "__main__":
    packages, out = map(Path, sys.argv[1:])
    source = packages / "maf/hg38_8way"
    genes = moved_genes(source / "refseq.hg38.gtf", packages / "genes/MANE.GRCh38.v1.5.summary.txt.gz")
    lines = "".join("\t".join(map(str, row)) + "\n" for row in genes.to_numpy())
    for file, text in {"hg38_8way.maf.gz": moved_alignment(source), "hg38_8way.gtf.gz": lines}.items():
        (out / file).write_bytes(gzip.compress(text.encode(), mtime=0))
