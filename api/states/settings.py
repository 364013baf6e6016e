"""The limits that the commands' options have, for callers who come from Python."""

from collections.abc import Collection
from numbers import Integral

from conatlas.data.errors import InputError
from conatlas.data.messages import setting


def check_whole_number(keyword: str, value: object, *, least: int, most: int | None = None) -> None:
    """None passes, since it asks for the default. The compiled kernels check no bounds themselves."""
    if value is None:
        return
    if isinstance(value, Integral) and least <= int(value) and (most is None or int(value) <= most):
        return
    allowed = f"of {least} or more" if most is None else f"from {least} to {most:,}"
    raise InputError(f"{setting(keyword)} must be a whole number {allowed}, not {value!r}.")


def check_choice(keyword: str, value: str, choices: Collection[str]) -> None:
    """Refuse a misspelt choice, which would otherwise pass for one of the others."""
    if value not in choices:
        raise InputError(f"{setting(keyword)} must be one of {', '.join(choices)}, not {value!r}.")
