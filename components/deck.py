"""Pinned figures as a PowerPoint deck, or as a zip of their files."""

import io
import re
import zipfile
from collections.abc import Sequence
from typing import NamedTuple

WIDTH, HEIGHT = 12_192_000, 6_858_000  # 16:9, in English Metric Units
TITLE_ONLY = 5  # among the default template's layouts
UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


class Slide(NamedTuple):
    """A pinned figure, as the browser drew it."""

    name: str
    title: str
    notes: str
    files: dict[str, bytes]  # by extension


def _writable(text: str) -> str:
    return UNWRITABLE.sub(" ", text)


def deck(slides: Sequence[Slide]) -> bytes:
    """A .pptx file with one picture on each slide, and its notes."""
    from pptx import Presentation
    from pptx.util import Emu

    show = Presentation()
    show.slide_width, show.slide_height = Emu(WIDTH), Emu(HEIGHT)
    about = show.core_properties
    about.title = "Constraint Atlas board"
    about.author = about.last_modified_by = about.comments = ""  # the template's own
    for pin in slides:
        slide = show.slides.add_slide(show.slide_layouts[TITLE_ONLY])
        # The picture covers this title, which is for the outline and for screen readers.
        slide.shapes.title.text = _writable(pin.title)
        slide.shapes.add_picture(io.BytesIO(pin.files["png"]), 0, 0, WIDTH, HEIGHT)
        slide.notes_slide.notes_text_frame.text = _writable(pin.notes)
    file = io.BytesIO()
    show.save(file)
    return file.getvalue()


def archive(slides: Sequence[Slide]) -> bytes:
    """A zip of each slide's files, numbered in the board's order."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for number, pin in enumerate(slides, 1):
            stem = f"{number:02}-{re.sub(r'[^A-Za-z0-9]+', '-', pin.name)[:60]}"
            for extension, data in pin.files.items():
                packed.writestr(f"{stem}.{extension}", data)
            packed.writestr(f"{stem}.txt", _writable(f"{pin.title}\n\n{pin.notes}\n"))
    return file.getvalue()
