"""`conatlas scores train` and `apply`."""

from pathlib import Path
from typing import Annotated

import typer

from conatlas.cli import alignments as shared
from conatlas.cli import fitcons
from conatlas.cli.common import ReplaceOption, StoreOption, made, option


def train(
    mafs: shared.Mafs,
    reference: shared.Reference,
    outgroups: Annotated[str, option("The species that show the ancestor's letters, separated by commas.")],
    genes: fitcons.Genes = "",
    alleles: Annotated[str, option("A stored allele table, for conservation states.", metavar="NAME")] = "",
    regions: fitcons.Regions = None,
    labels: fitcons.Labels = None,
    signals: fitcons.Signals = None,
    ignored: Annotated[str, option("Leave these out, such as strains of the reference.", "--ignore-species")] = "",
    separate: Annotated[bool, option("A coding and a noncoding model, on one scale.", "--separate")] = False,
    seed: Annotated[int, typer.Option(min=0)] = 2014,
    held_out: Annotated[Path | None, option("Write the held-out changes, for `evaluate`.", metavar="FILE")] = None,
    out: Annotated[Path | None, option("Write the weights here, and store nothing.", metavar="FILE")] = None,
    name: shared.Name = "",
    assembly: shared.Assembly = "",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Train the depletion score: a linear model of simulated against lineage-derived changes, as CADD's is."""
    from conatlas.api.notes import say
    from conatlas.api.scores.depletion import train_score

    tracks = fitcons.named_tracks(regions, labels, signals)
    trained = train_score(
        mafs,
        reference=reference,
        outgroups=outgroups,
        genes=genes,
        alleles=alleles,
        regions=tracks.regions,
        labels=tracks.labels,
        signal=tracks.signals,
        ignore_species=ignored,
        separate=separate,
        seed=seed,
        assembly=assembly,
        held_out=held_out,
        out=out,
        save=out is None,
        name="" if out else name,
        replace=replace,
        store=store,
    )
    say("On held-out regions:", trained.validation.to_string(index=False, float_format="%.3f"))
    print(f"{made(out, trained.name)}.")


def apply(
    mafs: shared.Mafs,
    model: Annotated[str, option("From `scores train`. Its tracks must still be where they were.", metavar="NAME")],
    out: Annotated[Path | None, option("Write a .tsv or .tsv.gz file, and store nothing.", metavar="FILE")] = None,
    name: shared.Name = "",
    replace: ReplaceOption = False,
    store: StoreOption = None,
) -> None:
    """Give every possible substitution of the alignment its raw and PHRED depletion score."""
    from conatlas.api.scores.depletion import apply_score

    applied = apply_score(
        mafs, model=model, out=out, save=out is None, name="" if out else name, replace=replace, store=store
    )
    print(f"{made(out, applied.name)}.")
