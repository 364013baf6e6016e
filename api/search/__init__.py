"""The search box: from a gene, change, variant, region or state to the pages that show it."""
