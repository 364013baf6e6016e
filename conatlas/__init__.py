"""Constraint Atlas: gene constraint, de novo mutation enrichment, conservation states and variant scores."""

from pathlib import Path

# In a checkout, `api`, `pipeline` and the other subpackages are the folders beside this one.
_CHECKOUT = Path(__file__).parents[1]
if (_CHECKOUT / "pipeline" / "conshmm").is_dir():
    __path__.append(str(_CHECKOUT))
