"""Conservation states: from alignments to models, segmentations and allele tables."""
