"""What can become of an input row."""

from conatlas.pipeline.genome.effects import NON_CODING, UNKNOWN

NOT_A_MUTATION = "not a mutation"
UNASSIGNED = "unassigned annotation"

# Why a VCF line gives no mutation, from the nearest miss on.
NOT_CALLED = {
    "shared with a sibling": "siblings with the same mutation count once, since it arose once",
    "parent's reads": "the parents have too many reads with the allele",
    "allele balance": "too few of the child's reads have the allele or, in a diploid child, too many",
    "low depth": "the child or a parent has too few reads",
    "low quality": "the genotype quality of the child or a parent is too low",
    "inherited": "a parent has the allele too",
    "too frequent": "too many samples who are not children have the allele",
    "parent not called": "a parent's genotype is missing",
    "filtered": "failed the VCF's FILTER or a sample's FT, or left out by your filter",
    "not in a child": "no child of a trio has the allele",
    "not tagged": "the caller's de novo tag is not on the line",
    "no carrier": "no sample of the VCF has the allele",
}
# Why a row is left out before its gene and class matter.
SET_ASIDE = {
    UNASSIGNED: "the line does not show which annotation, or which allele, is this mutation's",
    "control": "a control's mutation, analysed with the controls",
    "neither group": "the status is not recognised as a case's or a control's",
    **NOT_CALLED,
    NOT_A_MUTATION: "a note, a footer or a repeated header",
}
# In the order in which a row with several mutations takes its fate.
FATES = {
    "counted": "in the class totals and every test",
    "estimated rate": "in per-gene tests only: the rate table omits the gene",
    "own trio count": "in per-gene tests only: the gene was followed up in more trios",
    "no rate": "the rate table has no rate for the gene",
    "ambiguous gene": "the name fits several genes; a chromosome or ID column settles it",
    "unknown gene": "not an HGNC symbol, former symbol, alias or ID",
    "unmodelled class": "start or stop loss and the like are in no test; in-frame indels in the test of each gene only",
    UNKNOWN: "the consequence is missing or not recognised",
    NON_CODING: "outside the coding sequence and essential splice sites of a protein-coding transcript",
    "merged": "another transcript or copy of a mutation on another row",
    **SET_ASIDE,
}
FATE_CODE = {fate: code for code, fate in enumerate(FATES)}
# The fates of mutations that enter some test, and of all that have one of the tested classes.
TESTED = ["counted", "estimated rate", "own trio count"]
WITH_CLASS = [*TESTED, "no rate", "ambiguous gene", "unknown gene"]
