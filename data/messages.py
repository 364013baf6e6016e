"""Messages that name a setting. The command line, the dashboard and Python each word it in their own way."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

# Characters of Unicode's private use area, which no font draws and no file format gives a meaning.
_MARKED = re.compile("([\ue000\ue001])([a-z_,]+)\ue002([^\ue003]*)\ue003")
_IN_SENTENCE = "\ue000"
_AS_HINT = "\ue001"
FETCH = "fetch"  # mentioned like a setting, though it is a command


class Mention(NamedTuple):
    """Settings that a message names, by their keywords in `import conatlas`."""

    names: Sequence[str]
    value: str  # what to set them to, or a placeholder such as FILE; may be empty
    is_hint: bool  # the sentence is whole without it


Wording = Callable[[Mention], str]


def setting(name: str, value: str = "") -> str:
    """A setting as a word of the sentence: f"Leave out {setting('fit')}." """
    return f"{_IN_SENTENCE}{name}\ue002{value}\ue003"


def hint(*names: str, value: str = "") -> str:
    """Which settings to use, after a sentence that says it in words: f"Give the assembly{hint('assembly')}." """
    return f"{_AS_HINT}{','.join(names)}\ue002{value}\ue003"


def fetch_hint(download: str) -> str:
    """How to get a download such as GRCh38, after a sentence that says it is needed. The dashboard has a button."""
    return hint(FETCH, value=download)


def named_settings(message: str) -> list[str]:
    """The settings that a message names, in their order."""
    return [name for _, names, _ in _MARKED.findall(message) for name in names.split(",")]


def worded(message: str, wording: Wording) -> str:
    """The message as one front end shows it."""

    def word(found: re.Match[str]) -> str:
        kind, names, value = found.groups()
        return wording(Mention(names.split(","), value, is_hint=kind == _AS_HINT))

    return _MARKED.sub(word, message)


def as_keywords(mention: Mention) -> str:
    """The wording for Python: `trios`, or `controls`: none."""
    if mention.names == [FETCH]:
        return f' (`conatlas.fetch("{mention.value}")`)'
    text = ", ".join(f"`{name}`" for name in mention.names)
    if mention.value:
        text += f": {mention.value}"
    return f" ({text})" if mention.is_hint else text
