"""Numbers as people read them, and users' text made safe for Plotly."""

import html
import math
from typing import Any

import pandas as pd

ABSENT = "–"
LOG10_LEVEL = math.log10(0.05)
LEAST_LOG10_P = -300  # a smaller p is written as this bound


def plain(text: object, limit: int = 60) -> str:
    """Plotly draws a subset of HTML, links included."""
    text = str(text)
    if text.isalnum() and len(text) <= limit:
        return text
    return html.escape(text if len(text) <= limit else text[: limit - 1] + "…", quote=False)


def words(value: Any) -> str:
    """Text as it is, and nothing where it is missing."""
    return "" if pd.isna(value) else str(value)


def count(value: Any) -> str:
    """A whole number, with commas between thousands."""
    return ABSENT if pd.isna(value) else f"{value:,.0f}"


def fixed(value: Any) -> str:
    """Two decimals."""
    return ABSENT if pd.isna(value) else f"{value:,.2f}".replace("inf", "∞").replace("-0.00", "0.00")


def amount(value: Any) -> str:
    """Three significant digits, and one decimal at least."""
    if pd.isna(value) or math.isinf(value):
        return fixed(value)
    if value and abs(value) < 1e-4:
        return p_value(math.log10(value))
    return f"{value:,.1f}" if abs(value) >= 10 or not value else f"{value:#.3g}"


def three(value: Any) -> str:
    """Three decimals."""
    return ABSENT if pd.isna(value) else f"{value:.3f}"


def percent(fraction: Any) -> str:
    """A fraction as a percentage, without the sign."""
    return amount(100 * fraction)


def rate(value: Any) -> str:
    """A mutation rate, such as 1.20e-8."""
    if pd.isna(value):
        return ABSENT
    return f"{value:.2e}".replace("e-0", "e-") if value else "0"


def yes(value: Any) -> str:
    """A flag: "yes", or nothing."""
    return "yes" if value is not None and not pd.isna(value) and value else ""


def p_value(log10_p: Any) -> str:
    """From the logarithm: "0.0123", "3.10e-41" or "<1e-300"."""
    if pd.isna(log10_p):
        return ABSENT
    if log10_p < LEAST_LOG10_P:
        return f"<1e{LEAST_LOG10_P}"
    if log10_p >= -3:
        return f"{10**log10_p:#.3g}"
    power = math.floor(log10_p)
    digits, carry = f"{10 ** (log10_p - power):.2e}".split("e")
    return f"{digits}e{power + int(carry)}"


def probability(value: Any) -> str:
    """The same from the probability itself. A zero has only underflowed, so it is a bound too."""
    if pd.isna(value):
        return ABSENT
    return p_value(math.log10(value) if value > 0 else -math.inf)


def p_statement(log10_p: float) -> str:
    """The same within a sentence: "p = 0.0123" or "p < 1e-300"."""
    return f"p < 1e{LEAST_LOG10_P}" if log10_p < LEAST_LOG10_P else f"p = {p_value(log10_p)}"


def p_label(log10_p: float, symbol: str = "p =") -> str:
    """The same for a figure, with a raised exponent."""
    if pd.isna(log10_p):
        return "not tested"
    if log10_p < LEAST_LOG10_P:
        return f"{symbol.replace('=', '<')} 10<sup>−{-LEAST_LOG10_P}</sup>"
    digits, _, power = p_value(log10_p).partition("e-")
    if not power:
        return f"{symbol} {digits}"
    return f"{symbol} {digits} × 10<sup>−{power}</sup>"
