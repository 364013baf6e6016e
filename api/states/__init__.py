"""Conservation states: models, segmentations and allele tables."""
