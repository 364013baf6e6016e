"""The heading of a gene's page."""

from urllib.parse import quote

from dash import html
from dash.development.base_component import Component

from conatlas.components.pages.guide import titled
from conatlas.data.sources import SAMOCHA_2014


def links_out(symbol: str, ensembl_id: str) -> dict[str, str]:
    """The gene's address on other sites. They hold nothing but its name."""
    name = quote(symbol, safe="")
    return {
        "gnomAD": f"https://gnomad.broadinstitute.org/gene/{quote(ensembl_id, safe='') or name}",
        "DECIPHER": f"https://www.deciphergenomics.org/gene/{name}",
        "ClinVar": f"https://www.ncbi.nlm.nih.gov/clinvar/?term={name}%5Bgene%5D",
        "UCSC": f"https://genome.ucsc.edu/cgi-bin/hgTracks?db=hg38&position={name}",
    }


def heading(symbol: str, facts: str, addresses: dict[str, str]) -> Component:
    """The gene's name, a line about it, and links that open other sites in a new tab."""
    links = [
        html.A(f"{site} ↗", href=address, target="_blank", rel="noreferrer") for site, address in addresses.items()
    ]
    return titled(symbol, facts, links, methods=(SAMOCHA_2014,))
