"""Consequence terms of VEP, SnpEff, ANNOVAR, denovo-db and research tables. They match whole, never by substring."""

import re

UNKNOWN, NON_CODING = "unknown term", "non-coding"

# Most severe first. An unknown term outranks a non-coding one, so that it is reported.
TERMS = {
    "splice": "splice_donor_variant splice_acceptor_variant splice splicing splice_donor splice_acceptor "
    "splice_site_donor splice_site_acceptor splice_indel splice_site splicesite essential_splice "
    "essential_splice_site canonical_splice canonical_splice_site css",
    "nonsense": "stop_gained stopgain stop_gain stopgain_snv nonsense non nonsense_mutation",
    "frameshift": "frameshift_variant frameshift frame_shift frameshift_insertion frameshift_deletion "
    "frameshift_substitution frameshift_block_substitution frameshift_indel frame_shift_del frame_shift_ins "
    "frameshift_elongation frameshift_truncation",
    "lof": "lof plof loss_of_function lgd ptv",
    "stop loss": "stop_lost stoploss stop_loss stoploss_snv absent_stop nonstop_mutation noend",
    "start loss": "start_lost startloss start_loss initiator_codon_variant translation_start_site nostart "
    "non_synonymous_start",
    "in-frame": "inframe_insertion inframe_deletion conservative_inframe_insertion conservative_inframe_deletion "
    "disruptive_inframe_insertion disruptive_inframe_deletion nonframeshift_insertion nonframeshift_deletion "
    "nonframeshift_substitution nonframeshift_block_substitution nonframeshift inframe in_frame inframe_indel "
    "in_frame_del in_frame_ins codon_insertion codon_deletion codon_change_plus_codon_insertion "
    "codon_change_plus_codon_deletion no_frame_shift no_frame_shift_newstop coding codingcomplex",
    "missense": "missense_variant missense mis misd damaging_missense nonsynonymous_snv nonsynonymous "
    "non_synonymous non_synonymous_coding missense_mutation",
    "synonymous": "synonymous_variant stop_retained_variant synonymous_snv synonymous synonymous_coding "
    "synonymous_stop coding_synonymous syn silent",
    "other coding": "coding_sequence_variant protein_altering_variant coding_unknown unknown exonic "
    "start_retained_variant synonymous_start incomplete_terminal_codon_variant transcript_ablation "
    "transcript_amplification exon_loss_variant exon_deleted feature_elongation feature_truncation gene_fusion "
    "bidirectional_gene_fusion rare_amino_acid_variant codon_change coding_transcript_variant",
    UNKNOWN: "",
    NON_CODING: "intron_variant intron intronic intergenic_variant intergenic intergenic_region igr intragenic "
    "intragenic_variant upstream_gene_variant downstream_gene_variant upstream downstream upstream_gene "
    "downstream_gene 3_prime_utr_variant 5_prime_utr_variant utr3 utr5 utr_3 utr_5 3_utr 5_utr 3utr 5utr utr "
    "3_prime_utr 5_prime_utr utr_3_prime utr_5_prime 3_flank 5_flank 3_utr_intron 5_utr_intron near_gene_3 "
    "near_gene_5 5_prime_utr_premature_start_codon_gain_variant start_gained splice_region_variant splice_region "
    "splice_site_region splice_donor_5th_base_variant splice_donor_region_variant "
    "splice_polypyrimidine_tract_variant splice_branch_variant non_coding_transcript_exon_variant "
    "non_coding_transcript_variant non_coding_exon_variant nc_transcript_variant non_coding_exon non_coding "
    "noncoding non_coding_intron ncrna ncrna_exonic ncrna_intronic ncrna_splicing ncrna_utr3 ncrna_utr5 rna "
    "mature_mirna_variant nmd_transcript_variant regulatory_region_variant regulatory_region_ablation "
    "regulatory_region_amplification tf_binding_site_variant tfbs_ablation tfbs_amplification sequence_feature "
    "structural_interaction_variant protein_protein_contact conserved_intron_variant "
    "conserved_intergenic_variant sequence_variant",
}
EFFECTS = list(TERMS)
SEVERITY = {effect: rank for rank, effect in enumerate(EFFECTS)}
EFFECT_OF_TERM = {term: effect for effect, terms in TERMS.items() for term in terms.split()}
CLASS_OF_EFFECT = {
    "synonymous": "syn",
    "missense": "mis",
    **dict.fromkeys(["splice", "nonsense", "frameshift", "lof"], "lof"),
}
IN_NON_CODING_TRANSCRIPT = {"non_coding_transcript_variant", "nc_transcript_variant"}


def term_key(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_").removesuffix("_near_splice")


def terms(cell: str) -> list[str]:
    return [key for part in re.split(r"[,&;|+/]|\\x3b", cell) if (key := term_key(part))]


def effect(cell: str, missense_terms: frozenset[str] = frozenset()) -> str:
    """The most severe effect among a cell's terms."""
    keys = terms(cell)
    effects = {"missense" if key in missense_terms else EFFECT_OF_TERM.get(key, UNKNOWN) for key in keys}
    if effects == {"splice", NON_CODING} and IN_NON_CODING_TRANSCRIPT.intersection(keys):
        return NON_CODING
    return min(effects, key=SEVERITY.__getitem__, default=UNKNOWN)
