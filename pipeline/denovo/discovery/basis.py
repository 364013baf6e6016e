"""Sentences on what the gene test used and what it lacked, for the page and the methods."""

from conatlas.pipeline.denovo.discovery.evidence import UNPLACED, Evidence
from conatlas.pipeline.denovo.discovery.hot_spots import Stretches, could_cluster
from conatlas.pipeline.denovo.discovery.severity import Grades, hit_genes
from conatlas.pipeline.denovo.discovery.sites import Sites, placed_missense


def basis(
    evidence: Evidence, sites: Sites | None, stretches: Stretches, grades: Grades, *, has_regions: bool, score: str
) -> tuple[str, ...]:
    """One sentence each on the positions, the sequence, regional constraint and, if there is one, the score."""
    if not evidence.has_positions:
        return ("The mutations have no positions on GRCh37 or GRCh38, so genes are tested by counts alone.",)
    sentences = [*_positions(evidence), _sequence(evidence, sites, stretches)]
    if has_regions:
        sentences.append("Missense mutations weigh more in regions under missense constraint.")
    else:
        sentences.append("Regional missense constraint is not in the store, so it was not used.")
    if score:
        sentences.append(
            f"Missense mutations weigh more in the third of a gene's mutability that “{score}” scores highest. "
            f"It has scores in {grades.scored_genes:,} of the {len(hit_genes(evidence)):,} genes that were hit."
        )
    return tuple(sentences)


def _positions(evidence: Evidence) -> list[str]:
    mutations = evidence.mutations
    placed = len(placed_missense(evidence))
    missense = (mutations["kind"] == "mis").sum()
    sentences = [
        f"Clustering uses the {placed:,} of {missense:,} missense mutations that have a place in their protein."
    ]
    has_positions = (mutations["offset"] != UNPLACED).groupby(mutations["cohort"], sort=False).any()
    sentences += [
        f"“{cohort}” has no positions, so it adds counts alone." for cohort in has_positions.index[~has_positions]
    ]
    return sentences


def _sequence(evidence: Evidence, sites: Sites | None, stretches: Stretches) -> str:
    if sites is None:
        return "The store has no human genome, so clustering takes mutability to be about even along each gene."
    sequenced = (stretches.spread == 0).sum()
    tested = len(could_cluster(evidence))
    sentence = (
        f"Each site has its own rate, from the sequence of {sites.build}, in {sequenced:,} of the "
        f"{tested:,} genes with several such mutations."
    )
    if sequenced < tested:
        sentence += " In the others, mutability is taken to be about even."
    return sentence
