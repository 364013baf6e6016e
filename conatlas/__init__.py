"""Constraint Atlas: gene constraint, de novo mutation enrichment, conservation states and variant scores.

Each workflow is one function, such as `conatlas.dnm(frame, trios=1078)`. It takes paths or data frames, and returns
data frames and Plotly figures. `dir(conatlas)` lists the functions, and `help()` describes each.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

# In a checkout, `api`, `pipeline` and the other subpackages are the folders beside this one.
_CHECKOUT = Path(__file__).parents[1]
if (_CHECKOUT / "pipeline" / "conshmm").is_dir():
    __path__.append(str(_CHECKOUT))

# A function's module is imported at its first use, so that `import conatlas` and `conatlas --help` are quick.
_MODULE_OF = {
    "dnm": "api.denovo.workflow",
    "annotate": "api.variants.annotation",
    "import_genome": "api.genome",
    "import_genes": "api.genome",
    "mutability": "api.mutability",
    "trinucleotides": "api.mutability",
    "constraint": "api.constraint.scoring",
    "constraint_release": "api.constraint.release",
    "gene": "api.gene.tables",
    "state_model": "api.states.models",
    "import_states": "api.states.models",
    "train_states": "api.states.training",
    "segment": "api.states.segmenting",
    "enrich_states": "api.states.segmentations",
    "compare_states": "api.states.segmentations",
    "export_states": "api.states.exporting",
    "allele_states": "api.states.alleles",
    "import_alleles": "api.states.alleles",
    "state_changes": "api.alleles.changes",
    "major_minor": "api.alleles.frequency",
    "region": "api.alleles.region",
    "evaluate_scores": "api.scores.evaluation",
    "import_scores": "api.scores.tracks",
    "score_coverage": "api.scores.tracks",
    "score_blockiness": "api.scores.tracks",
    "train_score": "api.scores.depletion",
    "apply_score": "api.scores.depletion",
    "fit_insight": "api.scores.selection",
    "fitcons": "api.scores.selection",
    "fitcons_divergence": "api.scores.selection",
    "fitcons_classes": "api.scores.selection",
    "open_store": "api.store",
    "fetch": "api.store",
    "InputError": "data.errors",
}
__all__ = [
    "InputError",
    "allele_states",
    "annotate",
    "apply_score",
    "compare_states",
    "constraint",
    "constraint_release",
    "dnm",
    "enrich_states",
    "evaluate_scores",
    "export_states",
    "fetch",
    "fit_insight",
    "fitcons",
    "fitcons_classes",
    "fitcons_divergence",
    "gene",
    "import_alleles",
    "import_genes",
    "import_genome",
    "import_scores",
    "import_states",
    "major_minor",
    "mutability",
    "open_store",
    "region",
    "score_blockiness",
    "score_coverage",
    "segment",
    "state_changes",
    "state_model",
    "train_score",
    "train_states",
    "trinucleotides",
]

if TYPE_CHECKING:
    from conatlas.api.alleles.changes import state_changes
    from conatlas.api.alleles.frequency import major_minor
    from conatlas.api.alleles.region import region
    from conatlas.api.constraint.release import constraint_release
    from conatlas.api.constraint.scoring import constraint
    from conatlas.api.denovo.workflow import dnm
    from conatlas.api.gene.tables import gene
    from conatlas.api.genome import import_genes, import_genome
    from conatlas.api.mutability import mutability, trinucleotides
    from conatlas.api.scores.depletion import apply_score, train_score
    from conatlas.api.scores.evaluation import evaluate_scores
    from conatlas.api.scores.selection import fit_insight, fitcons, fitcons_classes, fitcons_divergence
    from conatlas.api.scores.tracks import import_scores, score_blockiness, score_coverage
    from conatlas.api.states.alleles import allele_states, import_alleles
    from conatlas.api.states.exporting import export_states
    from conatlas.api.states.models import import_states, state_model
    from conatlas.api.states.segmentations import compare_states, enrich_states
    from conatlas.api.states.segmenting import segment
    from conatlas.api.states.training import train_states
    from conatlas.api.store import fetch, open_store
    from conatlas.api.variants.annotation import annotate
    from conatlas.data.errors import InputError
else:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("conatlas.data").VERSION
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'conatlas' has no attribute {name!r}")
        return getattr(import_module(f"conatlas.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return list(__all__)
