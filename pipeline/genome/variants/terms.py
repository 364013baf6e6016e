"""Reading the consequence terms of VEP, SnpEff, ANNOVAR, denovo-db and research tables as effects.

Terms match whole, never by substring. genome/effects.py defines the effects.
"""

import re
from functools import lru_cache

from conatlas.pipeline.genome.effects import (
    CLASS_OF_EFFECT,
    DEFINITION_OF_TERM,
    NON_CODING,
    OTHER_CODING,
    SEVERITY,
    UNKNOWN,
)

# By effect, the terms that others write besides ours, as `term_key` spells them.
OTHER_TERMS = {
    "splice": """
        splice splicing splice_donor splice_acceptor splice_site_donor splice_site_acceptor splice_indel splice_site
        splicesite essential_splice essential_splice_site canonical_splice canonical_splice_site css
    """,
    "nonsense": "stopgain stop_gain stopgain_snv nonsense non nonsense_mutation",
    "frameshift": """
        frameshift frame_shift frameshift_insertion frameshift_deletion frameshift_substitution
        frameshift_block_substitution frameshift_indel frame_shift_del frame_shift_ins frameshift_elongation
        frameshift_truncation frameshift_coding
    """,
    "lof": "lof plof loss_of_function lgd ptv",
    "stop loss": "stoploss stop_loss stoploss_snv absent_stop nonstop_mutation noend",
    "start loss": """
        startloss start_loss initiator_codon_variant translation_start_site nostart non_synonymous_start
        initiator_codon_change
    """,
    "in-frame": """
        conservative_inframe_insertion conservative_inframe_deletion disruptive_inframe_insertion
        disruptive_inframe_deletion nonframeshift_insertion nonframeshift_deletion nonframeshift_substitution
        nonframeshift_block_substitution nonframeshift inframe in_frame inframe_indel in_frame_del in_frame_ins
        codon_insertion codon_deletion codon_change_plus_codon_insertion codon_change_plus_codon_deletion no_frame_shift
        no_frame_shift_newstop coding codingcomplex inframe_altering inframe_codon_gain inframe_codon_loss
    """,
    "missense": """
        missense mis misd damaging_missense nonsynonymous_snv nonsynonymous non_synonymous non_synonymous_coding
        non_synonymous_codon missense_mutation
    """,
    "synonymous": """
        stop_retained_variant synonymous_snv synonymous synonymous_coding synonymous_stop stop_retained synonymous_codon
        coding_synonymous syn silent
    """,
    OTHER_CODING: """
        protein_altering_variant coding_unknown unknown exonic start_retained_variant synonymous_start
        incomplete_terminal_codon_variant transcript_ablation transcript_amplification exon_loss_variant exon_deleted
        feature_elongation feature_truncation gene_fusion bidirectional_gene_fusion rare_amino_acid_variant codon_change
        coding_transcript_variant coding_sequence start_retained partial_codon complex_indel
        complex_change_in_transcript
    """,
    NON_CODING: """
        intron intronic intergenic_variant intergenic intergenic_region igr intragenic intragenic_variant
        upstream_gene_variant downstream_gene_variant upstream downstream upstream_gene downstream_gene utr3 utr5 utr_3
        utr_5 3_utr 5_utr 3utr 5utr utr 3_prime_utr 5_prime_utr utr_3_prime utr_5_prime 3_flank 5_flank 3_utr_intron
        5_utr_intron near_gene_3 near_gene_5 5_prime_utr_premature_start_codon_gain_variant start_gained
        splice_region_variant splice_region splice_site_region splice_donor_5th_base_variant splice_donor_region_variant
        splice_polypyrimidine_tract_variant splice_branch_variant non_coding_transcript_exon_variant
        non_coding_transcript_variant non_coding_exon_variant nc_transcript_variant non_coding_exon noncoding
        non_coding_intron ncrna ncrna_exonic ncrna_intronic ncrna_splicing ncrna_utr3 ncrna_utr5 rna
        mature_mirna_variant nmd_transcript_variant regulatory_region_variant regulatory_region_ablation
        regulatory_region_amplification tf_binding_site_variant tfbs_ablation tfbs_amplification sequence_feature
        structural_interaction_variant protein_protein_contact conserved_intron_variant conserved_intergenic_variant
        sequence_variant 5prime_utr 3prime_utr within_non_coding_gene within_mature_mirna nmd_transcript
        regulatory_region transcription_factor_binding_motif 2kb_upstream_variant 5kb_upstream_variant
        500b_downstream_variant 5kb_downstream_variant exon transcript
    """,
}
EFFECT_OF_TERM = {term.lower(): definition.name for term, definition in DEFINITION_OF_TERM.items()}
EFFECT_OF_TERM |= {term: name for name, listed in OTHER_TERMS.items() for term in listed.split()}

IN_NON_CODING_TRANSCRIPT = {"non_coding_transcript_variant", "nc_transcript_variant", "within_non_coding_gene"}
IN_DECAYING_TRANSCRIPT = {"nmd_transcript_variant", "nmd_transcript"}
# Older VEP adds these to the term of any indel, in an intron too.
INDEL_LABELS = {"feature_truncation", "feature_elongation"}
# Among Ensembl's old terms, SPLICE_SITE is the splice region. The two bases are ESSENTIAL_SPLICE_SITE.
LEGACY_TERMS = re.compile(
    r"(?i)essential_splice_site|frameshift_coding|[35]prime_utr"
    r"|splice_site\W+(intronic|(non_)?synonymous_coding)|(intronic|synonymous_coding)\W+splice_site\b"
)
# Biotypes of Ensembl, RefSeq and SnpEff that make no protein, or one of a rearranged gene.
NON_CODING_BIOTYPE = re.compile(
    r"(?i)pseudo|(?<!^m)rna|retained.intron|(processed|primary).transcript|decay|^nmd|sense|^(ig|tr).[vdjc]|segment|^tec$"
    r"|non.?coding|not.defined|coding.lof|ribozyme|ambiguous.orf|artifact|disrupted"
)
# The cells that mark a transcript as canonical, in lower case, and as MANE Select.
CANONICAL = ("yes", "y", "true", "t", "1", "1.0", "canonical")
MANE = re.compile(r"(?i)(?:NM_|ENST|MANE.SELECT|yes$|true$|1$)")
LONGEST_REMEMBERED = 200  # characters of a consequence


def term_key(text: str) -> str:
    """A term in lower case with underscores, and without denovo-db's ending -near-splice."""
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_").removesuffix("_near_splice")


def terms(cell: str) -> list[str]:
    """The `term_key` of each term that a cell lists."""
    keys = [term_key(part) for part in re.split(r"[,&;|+/]|\\x3b", cell)]
    return [key for key in keys if key]


def most_severe_effect(cell: str, missense_terms: frozenset[str] = frozenset()) -> str:
    """The most severe effect among a cell's terms. `missense_terms` are further keys to read as missense."""
    keys = set(terms(cell))
    if not keys <= INDEL_LABELS:
        keys -= INDEL_LABELS
    effects = {"missense" if key in missense_terms else EFFECT_OF_TERM.get(key, UNKNOWN) for key in keys}
    if effects == {"splice", NON_CODING} and IN_NON_CODING_TRANSCRIPT & keys:
        return NON_CODING
    # Terms joined by & alone are of one transcript.
    if IN_DECAYING_TRANSCRIPT & keys and not re.search("[,;|]", cell):
        return NON_CODING
    return min(effects, key=SEVERITY.__getitem__, default=UNKNOWN)


def consequence_class(cell: str) -> str:
    """The class of a cell's most severe effect: syn, mis, lof, or "" for none."""
    return CLASS_OF_EFFECT.get(most_severe_effect(cell), "")


_remembered_effect = lru_cache(maxsize=4096)(most_severe_effect)


def annotation_effect(consequence: str) -> str:
    """`effect`, remembered. It is for annotators' terms alone: any other cell could be a patient's."""
    if len(consequence) > LONGEST_REMEMBERED:
        return most_severe_effect(consequence)
    return _remembered_effect(consequence)


def in_biotype(consequence: str, biotype: str) -> str:
    """The consequence, unless it is a coding one on a transcript that makes no protein."""
    if biotype == "protein_coding" or annotation_effect(consequence) == NON_CODING:
        return consequence
    return "non_coding_transcript_variant" if NON_CODING_BIOTYPE.search(biotype) else consequence


def without_legacy_splice_site(cell: str) -> str:
    """For a file of Ensembl's old terms: SPLICE_SITE under its present name."""
    return re.sub(r"(?i)(?<![a-z_])splice_site(?![a-z_])", "splice_region_variant", cell)
