"""The trinucleotide mutation model, and its sums over genes."""
