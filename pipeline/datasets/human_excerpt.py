"""Move the hg38 8-way slice to true coordinates: `python -m conatlas.pipeline.datasets.human_excerpt PACKAGES FOLDER`."""

import gzip
import re
import sys
from pathlib import Path

import pandas as pd

OFFSET, CHR16_SIZE = 186_963, 90_338_345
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
    rows = pd.read_csv(gtf, sep="\t", header=None, dtype={5: str})
    rows[[3, 4]] += OFFSET
    genes = pd.read_csv(mane, sep="\t").query("GRCh38_chr == 'NC_000016.10'")
    transcript, symbols = rows[8].str.extract(r'transcript_id "([^"]+)"')[0], {}
    for name, own in rows.groupby(transcript):
        first, last = own[3].min(), own[4].max()
        shared = genes["chr_end"].clip(upper=last) - genes["chr_start"].clip(lower=first)
        covering = shared[(genes["chr_strand"] == own[6].iloc[0]) & (2 * shared > last - first)]
        exact = genes["symbol"][genes["RefSeq_nuc"].str.startswith(f"{name}.")]
        symbols[name] = exact.iloc[0] if len(exact) else genes["symbol"][covering.idxmax()] if len(covering) else name
    rows[8] = rows[8].str.strip() + ' gene_name "' + transcript.map(symbols) + '";'
    return rows


if __name__ == "__main__":
    packages, out = map(Path, sys.argv[1:])
    source = packages / "maf/hg38_8way"
    genes = moved_genes(source / "refseq.hg38.gtf", packages / "genes/MANE.GRCh38.v1.5.summary.txt.gz")
    lines = "".join("\t".join(map(str, row)) + "\n" for row in genes.to_numpy())
    for file, text in {"hg38_8way.maf.gz": moved_alignment(source), "hg38_8way.gtf.gz": lines}.items():
        (out / file).write_bytes(gzip.compress(text.encode(), mtime=0))
