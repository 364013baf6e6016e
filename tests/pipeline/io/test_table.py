from hypothesis import given
from hypothesis import strategies as st

from conatlas.pipeline.io.table import read_table
from tests.made_up import source


@given(st.lists(st.text("ab é\t,#", max_size=9), max_size=12), st.sampled_from("\t,"), st.sampled_from(["\n", "\r\n"]))
def test_lines_without_quotes_are_split_as_the_csv_reader_splits_them(lines, separator, ending):
    text = ending.join([f"a{separator}b", *[f"1{separator}2"] * 100, *lines, ""])
    plain, quoted = (read_table(source(text + last), {"a", "b"}.__contains__).cells for last in ("end", '"end"'))
    assert plain.equals(quoted)
