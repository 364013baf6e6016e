"""The blocks of the gene page: everything that the store holds on one gene."""
