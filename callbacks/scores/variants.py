"""The Scores page's tabs that judge scores on a set of variants, stored or uploaded."""

from collections.abc import Iterator

from conatlas.api.inputs import as_names
from conatlas.api.scores.sections import variants as sections
from conatlas.callbacks import views
from conatlas.callbacks.memory import frame_bytes
from conatlas.callbacks.site import Site
from conatlas.callbacks.uploads import held
from conatlas.components.blocks import Block
from conatlas.components.pages.controls import View
from conatlas.components.pages.scores import ROLES
from conatlas.pipeline.io.table import Table
from conatlas.pipeline.scores import labelled_file
from conatlas.pipeline.scores.labelled import Labelled, load_labelled

ROLE_CONTROLS = tuple(f"role_{role}" for role in ROLES)
READING = ("file", "positive", "negative", *ROLE_CONTROLS)  # the controls that say how an upload is read
CONTROLS = (*READING, "set", "scores", "stored", "reverse", "assembly", "match", "large", "segments")


def upload(site: Site, view: View) -> tuple[Table, dict[str, int]]:
    """The uploaded table, and the column of each role."""
    source = held(site, view["file"])
    table = site.remembered(
        ["scored", view["file"]["token"]],
        lambda: labelled_file.read_scored_table(source),
        lambda table: frame_bytes(table.cells),
    )
    return table, labelled_file.role_columns(table, {role: view[f"role_{role}"] or "" for role in ROLES})


def whole_set(site: Site, view: View) -> Labelled:
    """The upload, or else the stored set, with all of its scores."""
    if not view["file"]:
        return load_labelled(site.store.get(view["set"], "labelled"))
    table, roles = upload(site, view)

    def read() -> Labelled:
        scores = labelled_file.score_columns(table, roles)
        positive = as_names(view["positive"])
        negative = as_names(view["negative"])
        return labelled_file.labelled_from(table, roles, scores, positive=positive, negative=negative)

    return site.remembered(
        ["labelled", {control: view[control] for control in READING}],
        read,
        lambda labelled: frame_bytes(labelled.variants, labelled.scores),
    )


def _chosen(site: Site, view: View) -> sections.ScoredSet:
    labelled = whole_set(site, view)
    dataset = None if view["file"] else site.store.get(view["set"], "labelled")
    return sections.choose_scores(
        site.store,
        labelled,
        dataset,
        scores=view["scores"],
        stored=view["stored"],
        reverse=view["reverse"],
        assembly=view["assembly"] or "",
    )


def _large_effect(view: View) -> float:
    typed = views.number(view["large"])
    return sections.LARGE_EFFECT if typed is None else typed


def classification(site: Site, view: View) -> Iterator[Block]:
    """The first tab. Its results are remembered, since a million variants take seconds."""
    scored = _chosen(site, view)
    yield from sections.introduction(scored)
    large = _large_effect(view)
    classified = site.remembered(
        ["judged", {control: view[control] for control in CONTROLS}, site.versions()],
        lambda: sections.classify(scored, large=large, match=view["match"]),
        lambda classified: frame_bytes(classified.results, *classified.curves.values()),
    )
    yield from sections.classification(scored, classified, large=large)


def measured_effects(site: Site, view: View) -> Iterator[Block]:
    """The tab of correlations with measured effects."""
    scored = _chosen(site, view)
    yield from sections.introduction(scored)
    yield from sections.measured_effects(site.store, scored, segments=view["segments"])


def thresholds(site: Site, view: View) -> Iterator[Block]:
    """The tab of enrichment by threshold."""
    scored = _chosen(site, view)
    yield from sections.introduction(scored)
    yield from sections.thresholds(scored, large=_large_effect(view))
