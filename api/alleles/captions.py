"""What the figures of an allele table say about their data, and where they link to."""

from collections.abc import Iterable

from conatlas.components.blocks import About, Note, cited
from conatlas.components.links import state_links
from conatlas.data.dataset import Dataset
from conatlas.pipeline.conshmm.alleles.simulate import SIMULATED
from conatlas.pipeline.conshmm.alleles.tables import method_text
from conatlas.pipeline.conshmm.states.stored_models import ModelView


def about(dataset: Dataset, model: ModelView, variants: str = "") -> About:
    """The source line and the warning flags. `variants` is the name of a file that the figure shows."""
    source = dataset.title
    if dataset.manifest.kind == "alleles":
        source += f", {method_text(dataset)}"
    source += f". Model: {model.dataset.title}"
    if variants:
        source += f". Variants: {variants}"
    flags = []
    if variants.startswith(SIMULATED):
        flags.append("Simulated variants")
    if model.dataset.manifest.parameters.get("excerpt"):
        flags.append("Learned from an excerpt")
    elif dataset.manifest.parameters.get("excerpt"):
        flags.append("Excerpt")
    return About(source, flag=" · ".join(flags), citations=cited(model.dataset, dataset))


def state_note(model: ModelView, states: Iterable[int]) -> Note:
    """A link to each of the states, once."""
    link_to = state_links(model.dataset.name)
    links = [(f"State {state}: {model.states['name'][state]}", link_to(state)) for state in dict.fromkeys(states)]
    return Note("On the Conservation states page:", links=links)
