"""One test for each gene.

`evidence` gathers the mutations and their expectations from one cohort or several. `severity` weighs them, `hot_spots`
asks whether the missense ones cluster, and `gene_test` joins the two into one p-value. `table` describes each
gene, and `result` holds it all. With a genome, `sites` gives every change its own rate, and `damaging` ranks the
changes by a variant score. `basis` says what was used.
"""
