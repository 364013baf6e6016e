from tests.made_up import CASES, table
from tests.made_up_trios import JointCohort, csq, joint_vcf

COHORT = JointCohort(trios=12, lines=300)


def class_totals(user):
    """The observed synonymous, missense and LoF counts that the page shows."""
    rows = user.page.locator("#denovo-section .listing", has_text="Class totals").locator("tbody tr").all_inner_texts()
    return tuple(int(row.split("\t")[1]) for row in rows[:3])


def test_a_joint_vcf_and_its_pedigree_need_nothing_typed(visit, address, home):
    user = visit(address, "denovo").upload("denovo-file", "joint.vcf", "".join(COHORT.text(set())).encode())
    assert "Add the pedigree" in user.text("#denovo-message")
    user.type("denovo-trios", 500).upload("denovo-pedigree", "joint.ped", COHORT.pedigree.encode())
    header = user.text("#denovo-header")
    assert "joint.vcf: 12 trios" in header
    assert "from joint.ped: simulated-0c" in header
    assert "6 male, 6 female" in header
    assert sum(class_totals(user)) > 20
    assert user.chart("per-child").is_visible()
    user.page.get_by_text("Genotype limits").click()
    assert sum(class_totals(user.type("denovo-min_depth", 90))) == 0
    assert "low depth" in user.text("#denovo-header")
    user.type("denovo-min_depth", "").press("Checks", "tab")
    assert "simulated-11c" in user.view("Every row").text("#denovo-section")
    assert not any(b"simulated-11c" in file.read_bytes() for file in home.rglob("*") if file.is_file())
    user.page.click("#denovo-pedigree-remove")
    assert "Add the pedigree" in user.settle().text("#denovo-message")


def test_an_outlier_is_named_on_the_page_and_not_in_the_report(visit, address):
    samples = [f"patient{number}x" for number in range(20)]
    carriers = [*samples, *["patient7x"] * 15]
    info = "CSQ=" + csq("T", "missense_variant", "TTN")
    lines = [
        [2, 1000 * (1 + number), "C", "T", info, "GT", *("0/1" if name == carrier else "0/0" for name in samples)]
        for number, carrier in enumerate(carriers)
    ]
    user = visit(address, "denovo").type("denovo-trios", 20)
    user.upload("denovo-file", "calls.vcf", joint_vcf(samples, lines).encode())
    assert "allows: patient7x (16)" in user.text()
    report = user.download(user.page.locator("#denovo-get-report"))
    assert b"Mutations per child" in report
    assert not any(name.encode() in report for name in samples)


def test_labs_files_give_the_commands_counts_and_a_bomb_leaves_the_server_up(visit, address):
    user = visit(address, "denovo").type("denovo-trios", 10)
    for name in ("shared_string.xlsx", "one_line_of_tabs.tsv.gz"):
        assert "the limit of" in user.upload("denovo-file", name, (CASES / name).read_bytes()).text("#denovo-message")
    for name, right in {"vep_three_transcripts.vcf": (1, 2, 2), "trio_with_parents.vcf": (0, 0, 1)}.items():
        assert class_totals(user.upload("denovo-file", name, (CASES / name).read_bytes()).press("Analyse")) == right
    user.upload("denovo-file", "status.tsv", (CASES / "status_values.tsv").read_bytes()).press("Analyse")
    user.type("denovo-control_trios", 10).press("Analyse")
    assert "In neither group: “unknown” (1), blank (1)" in user.text("#denovo-header")


def test_a_pasted_list_shows_its_aliases(visit, address):
    user = visit(address, "denovo?cohort=example-simulated&tab=sets")
    shown = user.type("denovo-list", table([["MLL", "mis"], ["CHD8", "NA"]])).text("#denovo-section")
    assert "were read: MLL as KMT2A." in shown
    assert "fit no single gene: NA, mis." in shown
