"""Summing the mutation rate by state over a genome, which takes longer than a page may wait."""

import pandas as pd
from dash import set_props

from conatlas.callbacks.memory import new_token
from conatlas.callbacks.site import Site
from conatlas.data.store import Store
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.denovo.state_basis import Basis
from conatlas.pipeline.denovo.state_rates import NotSummedError, is_long, known_rates, state_rates

TITLE = "Mutability by state"


def rates_or_job(site: Site, store: Store, basis: Basis) -> pd.DataFrame:
    """The rates, if they are known or quickly summed. Else a job sums them, and the page is drawn again at its end."""
    if not is_long(basis):
        return state_rates(store, basis)
    rates = known_rates(store, basis)
    if rates is not None:
        return rates

    # One job for the owner and one for all visitors, so that these can never take every place.
    is_owner = site.is_owner()
    key = "state rates of the owner" if is_owner else "state rates of visitors"
    if any(job.key == key and job.state in ("failed", "cancelled") for job in site.visible_jobs()):
        raise NotSummedError(f"“{TITLE}” did not finish. To start it again, close its card at the edge of the page.")
    whole_store = Store(store.root)
    may_write = site.writable and is_owner

    def work(progress: Progress) -> str:
        state_rates(whole_store, basis, progress, may_write=may_write)
        return "The tests are ready, on the States tab of the De novo page."

    site.jobs.start(key, TITLE, work, private=is_owner)
    set_props("jobs-changed", {"data": new_token()})
    raise NotSummedError(
        f"The mutation rate in each state of {basis.dataset.title} is being summed, which is done once. "
        "The tests appear when that ends, and you can leave this page meanwhile."
    )
