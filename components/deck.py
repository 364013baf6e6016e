"""Pinned figures as a PowerPoint deck, or as a zip of their files."""

import io
import re
import zipfile
from collections.abc import Sequence
from typing import Any, NamedTuple

WIDTH = 12_192_000  # in English Metric Units
HEIGHT = 6_858_000  # 16:9
POINTS_HIGH = 540
TITLE_ONLY = 5  # among the default template's layouts
TYPEFACE = "Arial"  # as wide as the one in which the browser measured the text
UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


class Box(NamedTuple):
    """A place on the slide, in fractions of its width and height."""

    left: float
    top: float
    width: float
    height: float

    def in_units(self) -> list[int]:
        """As python-pptx takes it."""
        return [round(part * whole) for part, whole in zip(self, (WIDTH, HEIGHT, WIDTH, HEIGHT), strict=True)]


class Text(NamedTuple):
    """Words on a slide, where the browser made room for them."""

    role: str  # title, note, footnote or flag
    words: str
    box: Box
    size: float  # a fraction of the slide's height
    colour: str  # such as #1c2530


class Arrangement(NamedTuple):
    """A slide's parts."""

    background: str
    picture: Box
    texts: Sequence[Text]


class Slide(NamedTuple):
    """A pinned figure, as the browser drew it. For a deck, its PNG is the figure alone, and has an `arrangement`."""

    name: str
    title: str
    notes: str
    files: dict[str, bytes]  # by extension
    arrangement: Arrangement | None = None


def _writable(text: str) -> str:
    return UNWRITABLE.sub(" ", text)


def deck(slides: Sequence[Slide]) -> bytes:
    """A .pptx file. Each slide has its figure as a picture, with its words as editable text around it."""
    from pptx import Presentation
    from pptx.dml.color import RGBColor

    show: Any = Presentation()
    show.slide_width = WIDTH
    show.slide_height = HEIGHT
    about = show.core_properties
    about.title = "Constraint Atlas board"
    about.author = about.last_modified_by = about.comments = ""  # the template's own
    for pin in slides:
        if pin.arrangement is None:
            raise ValueError("a deck's slide needs its arrangement")
        slide = show.slides.add_slide(show.slide_layouts[TITLE_ONLY])
        slide.background.fill.solid()
        slide.background.fill.fore_color.rgb = RGBColor.from_string(pin.arrangement.background.removeprefix("#"))
        slide.shapes.add_picture(io.BytesIO(pin.files["png"]), *pin.arrangement.picture.in_units())
        for text in pin.arrangement.texts:
            _add_text(slide, text)
        slide.notes_slide.notes_text_frame.text = _writable(pin.notes)
    _declare(show)
    file = io.BytesIO()
    show.save(file)
    return file.getvalue()


def _add_text(slide: Any, text: Text) -> None:
    from pptx.dml.color import RGBColor
    from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
    from pptx.util import Pt

    shape = slide.shapes.title if text.role == "title" else slide.shapes.add_textbox(0, 0, 0, 0)
    shape.name = text.role.capitalize()
    shape.left, shape.top, shape.width, shape.height = text.box.in_units()
    frame = shape.text_frame
    frame.text = _writable(text.words)
    frame.word_wrap = True
    frame.vertical_anchor = MSO_ANCHOR.TOP
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
    for paragraph in frame.paragraphs:
        paragraph.alignment = PP_ALIGN.RIGHT if text.role == "flag" else PP_ALIGN.LEFT
        for run in paragraph.runs:
            run.font.name = TYPEFACE
            run.font.size = Pt(text.size * POINTS_HIGH)
            run.font.bold = text.role in ("title", "flag")
            run.font.color.rgb = RGBColor.from_string(text.colour.removeprefix("#"))


def _declare(show: Any) -> None:
    """python-pptx leaves its template's "4:3" standing, and does not list the notes master, which Keynote wants."""
    from pptx.opc.constants import RELATIONSHIP_TYPE
    from pptx.oxml.ns import qn

    root = show.element
    root.sldSz.set("type", "screen16x9")
    master = show.part.relate_to(show.part.notes_master_part, RELATIONSHIP_TYPE.NOTES_MASTER)
    masters = root.makeelement(qn("p:notesMasterIdLst"))
    masters.append(root.makeelement(qn("p:notesMasterId"), {qn("r:id"): master}))
    root.sldMasterIdLst.addnext(masters)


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
