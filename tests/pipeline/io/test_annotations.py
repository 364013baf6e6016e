import pytest

from conatlas.data.errors import InputError
from conatlas.pipeline.io.annotations import read_annotations


def read(tmp_path, text):
    (tmp_path / "a.bed").write_text(text)
    with (tmp_path / "a.bed").open("rb") as file:
        return {chrom: spans.tolist() for chrom, spans in read_annotations(file, "a.bed")["a.bed"].items()}


@pytest.mark.parametrize(
    "text",
    [
        "chr1\t50\t100000\tpeak, strong\nchr1\t10\t60\n",
        "Table 1 of our peaks\n\nchrom start end\nchr1  10 60 a,b\r\nchr1 50 1e+05\r\n",
        '"chrom";"start";"end"\n"chr1";10.0;100000\n;;\n',
    ],
)
def test_bed_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == {"chr1": [[10, 100_000]]}


@pytest.mark.parametrize("row", ["chr1\t1.500\t3.000", "chr1\tNA\t20", "chr1 NA 20", "chr1\t9\t2", "chr1\t1\t2.01E+08"])
def test_a_bad_row_is_never_dropped_or_misread(tmp_path, row):
    for text, line in ((f"{row}\nchr1\t1\t2\n", 1), (f"chr1\t1\t2\n{row}\n", 2)):
        with pytest.raises(InputError, match=f"line {line}"):
            read(tmp_path, text)
