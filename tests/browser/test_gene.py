CALLS = b"child,chrom,pos,ref,alt,gene,class\na,2,165342465,G,A,SCN2A,missense\nb,2,165342465,G,A,SCN2A,missense\n"


def test_a_gene_opens_from_an_old_link_and_from_a_chart_with_the_upload_on_it(visit, address):
    user = visit(address, "constraint?gene=MLL")
    assert user.page.url == f"{user.address}gene/MLL" and "MLL is a former symbol of KMT2A" in user.text()
    link = user.page.get_by_role("link", name="De novo", exact=True)
    link.hover()
    assert link.evaluate("(link) => link.href") == f"{user.address}denovo"  # as a new tab would open it

    user.open("denovo").type("denovo-trios", 3).upload("denovo-file", "calls.csv", CALLS)
    user.chart("genes").locator(".point").first.click(force=True)
    assert user.settle().page.url == f"{user.address}gene/SCN2A"
    assert "853 ×2" in user.chart("protein").inner_text()
    user.page.go_back()
    assert "calls.csv: 3 trios" in user.settle().text()
