import io

import pandas as pd

from conatlas.data.tsv import to_tsv, with_p_values


def test_formulas_are_defused_and_numbers_are_not():
    frame = pd.DataFrame({"gene": ["=1+1", " @x"], "z": [-1.5, 2]})
    assert to_tsv(frame).splitlines() == ["gene\tz", "'=1+1\t-1.5", "' @x\t2"]


def test_a_p_is_never_zero_and_its_logarithm_stays_exact():
    frame = pd.DataFrame({"log10_p": [-400.0, -1], "z": [-1.5, 2]})
    assert to_tsv(frame).splitlines() == ["p\tz\tlog10_p", "1e-300\t-1.5\t-400", "0.1\t2\t-1"]


def test_a_table_that_has_its_p_values_gets_no_second_ones():
    frame = pd.DataFrame({"log10_p": [-2.0], "log10_q": [-1.0], "z": [3]})
    assert to_tsv(with_p_values(frame)) == to_tsv(frame)


def test_a_table_reads_back_whole():
    frame = pd.DataFrame({"a\tb": ['say "x"', "two\nlines", None], "n": [0.1 + 0.2, None, 1e-30], "ok": [True] * 3})
    exactly = {"n": lambda cell: float(cell or "nan")}  # pandas 3.0 rounds the last digit
    assert pd.read_csv(io.StringIO(to_tsv(frame)), sep="\t", converters=exactly).equals(frame)


def test_flags_are_written_as_words_or_left_empty():
    flags = {
        "plain": [True, False],
        "nullable": pd.array([None, True], "boolean"),
        "coded": pd.Categorical([False, None]),
    }
    assert to_tsv(pd.DataFrame(flags)).splitlines()[1:] == ["True\t\tFalse", "False\tTrue\t"]
