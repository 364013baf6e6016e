"""Small simulated inputs."""

import io
from pathlib import Path

import numpy as np
import openpyxl

from conatlas.pipeline.conshmm.alignment.observations import DIGITS, GROUP
from conatlas.pipeline.conshmm.alignment.spool import spool
from conatlas.pipeline.core.workers import open_workers
from conatlas.pipeline.denovo.analysis import Analysis
from conatlas.pipeline.denovo.calling import Calling
from conatlas.pipeline.denovo.children import read_children
from conatlas.pipeline.denovo.intake import read_mutations
from conatlas.pipeline.denovo.selection import rule_columns
from conatlas.pipeline.denovo.study import build_study
from conatlas.pipeline.denovo.trios import Limits
from conatlas.pipeline.genome.genes.resolve import gene_index
from conatlas.pipeline.io.pedigree import read_pedigree
from conatlas.pipeline.io.source import Source

CASES = Path(__file__).parent / "cases"
DEFAULT_LIMITS = Limits()
SPECIES = ["rn6", "hg38", "galGal6"]
# States x species.
ALIGNED = np.array([[0.95, 0.9, 0.8], [0.1, 0.05, 0.0], [0.9, 0.85, 0.6], [0.7, 0.1, 0.02]])
MATCH = np.array([[0.9, 0.9, 0.85], [0.5, 0.4, 0.3], [0.8, 0.7, 0.6], [0.85, 0.6, 0.5]])
TRANSITIONS = np.array([[0.9, 0, 0.075, 0.025], [0, 0.99, 0, 0.01], [0.2, 0, 0.7, 0.1], [0.05, 0.1, 0.05, 0.8]])
TREE = "(((mm10:0.08,rn6:0.09):0.27,hg38:0.14):0.3,galGal6:0.5);"
ENRICHMENTS = (
    "state (Emission order)\tGenome %\tExon.bed.gz\tTSS.bed\n1\t5\t8\t4\n2\t60\t0.1\t0.5\n3\t10\t3\t2\n4\t25\t1\t1\n"
)
ENRICHMENTS += "Base\t100\t2.5\t0.1\n"
SEGMENTS = "chr1\t0\t100\tE2\nchr1\t100\t130\tE1\nchr2\t0\t70\tE2\n"


def model_text():
    """The model above, in ChromHMM's format."""
    lines = ["4\t6\tE\t-100.0\t200", *(f"probinit\t{state}\t0.25" for state in range(1, 5))]
    for (origin, target), probability in np.ndenumerate(TRANSITIONS):
        lines.append(f"transitionprobs\t{origin + 1}\t{target + 1}\t{probability}")
    for (state, column), aligned in np.ndenumerate(ALIGNED):
        for offset, (half, probability) in enumerate((("aligned", aligned), ("matched", MATCH[state, column]))):
            feature = f"emissionprobs\t{state + 1}\t{2 * column + offset}\t{SPECIES[column]}_{half}"
            lines += [f"{feature}\t0\t{1 - probability}", f"{feature}\t1\t{probability}"]
    return "\n".join(lines) + "\n"


def emissions_text():
    header = ["state", *(f"{name}_{half}" for half in ("matched", "aligned") for name in SPECIES)]
    rows = [[state + 1, *MATCH[state], *ALIGNED[state]] for state in range(4)]
    return table([header, *rows])


def table(rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def source(contents, name="calls.tsv"):
    return Source(name, contents.encode() if isinstance(contents, str) else contents)


def run(
    store,
    contents,
    trios=100,
    *,
    ped=None,
    limits=DEFAULT_LIMITS,
    tag="",
    sheet=None,
    columns=None,
    keep=(),
    cases="",
    controls="",
    children=None,
    rates=None,
    as_published=False,
    calibrate=False,
    gene_trios=None,
    **study_options,
):
    """The analysis of a path, or of a file's text or bytes. `ped` and `children` are texts too."""
    pedigree = read_pedigree(source(ped, "trios.ped")) if ped else None
    file = read_mutations(
        contents if isinstance(contents, Path) else source(contents),
        gene_index(store),
        sheet,
        columns,
        calling=Calling(pedigree=pedigree, limits=limits, tag=tag),
        fields=rule_columns(keep=keep, cases=cases, controls=controls),
    )
    study = build_study(
        file,
        trios=trios,
        keep=keep,
        cases=cases,
        controls=controls,
        children=read_children(source(children, "children.tsv")) if children else None,
        **study_options,
    )
    return Analysis(
        store, study, rates=rates, as_published=as_published, calibrate=calibrate, gene_trios=gene_trios or {}
    )


def counted(analysis):
    """The gene and class of every mutation that is tested."""
    mutations = analysis.cases.mutations
    return sorted(zip(mutations["key"], mutations["class"], strict=True))


def totals(analysis):
    """Synonymous, missense and LoF."""
    return tuple(analysis.by_class["observed"][:3])


def fates(analysis):
    """The number of rows of each fate."""
    summary = analysis.cases.summary
    return dict(zip(summary["fate"], summary["rows"], strict=True))


def read_alignment(folder, *texts_or_paths, reference="ref"):
    """Spools into `folder`, which is made."""
    work = folder / "work"
    work.mkdir(parents=True)
    paths = []
    for number, given in enumerate(texts_or_paths):
        if isinstance(given, Path):
            paths.append(given)
            continue
        path = folder / f"{number}.maf"
        path.write_bytes(given.encode() if isinstance(given, str) else given)
        paths.append(path)
    with open_workers() as workers:
        return spool(paths, reference, work, workers, lambda *_: None)


def unpack(codes, species):
    return DIGITS[codes].reshape(len(codes), GROUP * codes.shape[1])[:, :species]


def planted_outcomes(bases, seed, aligned=ALIGNED, match=MATCH):
    """Bases x species, drawn from a model with the transitions above: 0 is unaligned, 1 aligned, and 2 matching."""
    random = np.random.default_rng(seed)
    cumulative = TRANSITIONS.cumsum(axis=1)
    states = [0]
    for draw in random.random(bases - 1):
        states.append(np.searchsorted(cumulative[states[-1]], draw))
    align_draws, match_draws = random.random((2, bases, aligned.shape[1]))
    if_aligned = np.where(match_draws < match[states], 2, 1)
    return np.where(align_draws < aligned[states], if_aligned, 0).astype(np.uint8)


def maf_text(outcomes, chrom="chr1", start=0, species=SPECIES, width=500, size=None):
    """A simulated alignment to mm10 with these outcomes."""
    blocks = []
    size = size or start + len(outcomes) + 50
    for offset in range(0, len(outcomes), width):
        block = outcomes[offset : offset + width]
        lines = [f"s mm10.{chrom} {start + offset} {len(block)} + {size} {'A' * len(block)}"]
        for name, column in zip(species, block.T, strict=True):
            text = np.array(list(b"-CA"), np.uint8)[column].tobytes().decode()
            lines.append(f"s {name}.x 0 {(column > 0).sum()} + 9999 {text}")
        blocks.append("\n".join(["a score=0", *lines, "", ""]))
    return "##maf version=1\n" + "".join(blocks)


def planted_bases(bases, seed):
    """The bases of the reference and then of SPECIES, as rows of ASCII codes, with a few N."""
    alphabet = np.array(list(b"ACGTN-"), np.uint8)
    gap = 5
    random = np.random.default_rng(seed)
    outcomes = planted_outcomes(bases, seed).T
    reference = random.choice(5, bases, p=[0.25, 0.24, 0.24, 0.25, 0.02])
    substituted = (reference + random.integers(1, 5, outcomes.shape)) % 5
    others = np.select([outcomes == 2, outcomes == 1], [reference, substituted], gap)
    return alphabet[np.vstack([reference, others])]


def bases_maf(letters, start, chrom="chr1", size=3_000_000):
    rows = (row.tobytes().decode() for row in letters)
    lines = [
        f"s {name}.{chrom} {start} {len(text.replace('-', ''))} + {size} {text}\n"
        for name, text in zip(["mm10", *SPECIES], rows, strict=True)
    ]
    return "a\n" + "".join(lines) + "\n"


def vcf(rows, meta=""):
    """Rows of chrom, pos, ref, alt and, if wanted, filter and info."""
    lines = []
    for chrom, pos, ref, alt, *filter_and_info in rows:
        lines.append([chrom, pos, ".", ref, alt, ".", *(filter_and_info or ("PASS", "."))])
    return f"##fileformat=VCFv4.2\n{meta}#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n" + table(lines)
