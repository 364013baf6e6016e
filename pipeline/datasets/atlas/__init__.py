"""Conservation states for a whole genome, from an alignment's folder at UCSC."""
