"""The home page."""

from dash.development.base_component import Component

from conatlas.callbacks.site import Site
from conatlas.components.pages import home as layout
from conatlas.components.pages.home import Holding
from conatlas.pipeline.datasets.fetch import OFFERS, PUBLISHED

BUNDLED = "Every human gene's transcript, mutation rate and constraint, with domains and ClinVar"
DOWNLOADS = {
    PUBLISHED: "Published cohorts, lists of disease genes, and the human 100-way models",
    "GRCh38": "The GRCh38 genome, for calls that have no consequences",
    "GRCh37": "The GRCh37 genome, for the same",
}


def page(site: Site) -> list[Component]:
    """It offers those of the main downloads that the store lacks."""
    holdings = [Holding(BUNDLED)]
    for name, title in DOWNLOADS.items():
        holdings.append(Holding(title, "" if OFFERS[name].is_in(site.store) else name))
    return layout.layout(holdings)
