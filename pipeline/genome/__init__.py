"""Genes, transcripts, sequence, variants and their consequences."""
