"""What a cell that should hold a gene may stand for, Excel's dates included."""

import datetime
import re

# Symbol stems that spreadsheets read as months.
STEMS = {
    2: ["FEB"],
    3: ["MARCH", "MARC"],
    4: ["APR"],
    9: ["SEPT", "SEP"],
    10: ["OCT"],
    11: ["NOV"],
    12: ["DEC"],
}
# Months as spreadsheets write them, in several languages.
MONTHS = {
    **dict.fromkeys(["FEB", "FEV"], 2),
    **dict.fromkeys(["MAR", "MARCH", "MRZ", "MÄR", "MRT", "MARS"], 3),
    "APR": 4,
    **dict.fromkeys(["SEP", "SEPT", "SEPTEMBER", "SET"], 9),
    **dict.fromkeys(["OCT", "OKT", "OCTOBER"], 10),
    "NOV": 11,
    **dict.fromkeys(["DEC", "DEZ", "DIC", "DECEMBER"], 12),
}
DAY_MONTH = re.compile(r"(\d{1,2})[-./ ]+([A-ZÄ]{3,9})\.?(?:[-./ ]+\d{2,4})?")
MONTH_DAY = re.compile(r"([A-ZÄ]{3,9})[-./ ]+(\d{1,2})(?:,? \d{4})?")
ISO_DATE = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[ T]00:00(?::00)?)?")
LOCAL_DATE = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)(?: 0?0:00(?::00)?)?")
# A date that lost its format is its number of days since this one. These are the years 1982 to 2036.
SERIAL_DATE = re.compile(r"[34][0-9]{4}")
SERIAL_ORIGIN = datetime.date(1899, 12, 30)
ID_VERSION = re.compile(r"^(ENS[GT]\d+|N[MR]_\d+)\.\d+.*")
HYPHENS = str.maketrans(dict.fromkeys("‐‑‒–—−", "-"))


def clean(text: str) -> str:
    """Upper case, without footnote marks, text guards (`="SEPT9"`), odd hyphens or an ID's version."""
    text = text.upper()
    if not text or (text.isascii() and text.removeprefix("HGNC:").isalnum()):
        return text  # the usual case, which needs no more
    text = text.translate(HYPHENS).strip("*†‡§'\"= \xa0")
    return ID_VERSION.sub(r"\1", text)


def undated(text: str) -> list[str]:
    """The symbols that a spreadsheet could have turned into this cleaned cell."""
    return [f"{stem}{number}" for month, number in _month_and_number(text) for stem in STEMS.get(month, [])]


def _month_and_number(text: str) -> set[tuple[int, int]]:
    """Each way to read the text as a month and a gene's number. An unknown month is 0."""
    if match := DAY_MONTH.fullmatch(text):
        number, month_name = match.groups()
        return {(MONTHS.get(month_name, 0), int(number))}
    if match := MONTH_DAY.fullmatch(text):
        month_name, number = match.groups()
        return {(MONTHS.get(month_name, 0), int(number))}
    if match := ISO_DATE.fullmatch(text):
        year, month, day = map(int, match.groups())
        return _readings(year, month, day)
    if match := LOCAL_DATE.fullmatch(text):
        first, second, year = map(int, match.groups())
        return _readings(year, month=first, day=second) | _readings(year, month=second, day=first)
    if SERIAL_DATE.fullmatch(text):
        date = SERIAL_ORIGIN + datetime.timedelta(days=int(text))
        return _readings(date.year, date.month, date.day)
    return set()


def _readings(year: int, month: int, day: int) -> set[tuple[int, int]]:
    readings = {(month, day)}
    if day == 1:
        # Some locales read SEPT9 as September 2009, and store the first of the month.
        readings.add((month, year % 100))
    return readings
