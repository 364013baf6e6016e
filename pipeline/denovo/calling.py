"""Choosing how a VCF's de novo mutations are found."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from conatlas.data.errors import InputError, some
from conatlas.pipeline.core.assemblies import assembly_key, header_assembly
from conatlas.pipeline.core.cells import among
from conatlas.pipeline.denovo.calls import Caller
from conatlas.pipeline.denovo.carriers import CarrierCaller, SitesCaller
from conatlas.pipeline.denovo.tags import TagCaller, find_tags
from conatlas.pipeline.denovo.trios import Limits, TrioCaller
from conatlas.pipeline.io.pedigree import Pedigree, header_pedigree
from conatlas.pipeline.io.vcf import VcfReader


@dataclass(frozen=True)
class Calling:
    """What the user says of the families, and of how their genotypes are to be judged."""

    pedigree: Pedigree | None = None  # else the VCF's own, if it has one
    limits: Limits | None = field(default_factory=Limits)  # None calls by genotype alone
    tag: str = ""  # the caller's INFO keys that list the children, or "none"; by default any known one
    assembly: str = ""  # for the pseudoautosomal regions; else the one that the header names


@dataclass(frozen=True, eq=False)
class Plan:
    """A caller, and the pedigree cut down to the trios that were sequenced."""

    caller: Caller
    pedigree: Pedigree | None
    warnings: tuple[str, ...] = ()


def plan_calling(vcf: VcfReader, calling: Calling, info_keys: Sequence[str]) -> Plan:
    """By the caller's tag if there is one; else from the trios' genotypes; else every sample is a child."""
    samples = pd.Series(vcf.samples, dtype="str")
    repeated = samples[samples.duplicated()]
    if len(repeated):
        raise InputError(f"has two samples named “{some(repeated[:1])}”. Rename one.", vcf.name, vcf.line)

    pedigree = calling.pedigree or header_pedigree(vcf)
    warnings: list[str] = []
    has_parents = False
    if pedigree and vcf.samples:
        pedigree = pedigree.spelled_as(vcf.samples)
        complete = _complete_trios(pedigree, samples)
        only_children = among(samples, pedigree.trios["person"]).all()
        has_parents = not only_children or not complete.empty
        if has_parents:
            _check_any_trio(pedigree, complete, samples, vcf.name)
            warnings = _warn_of_left_out(pedigree, complete, samples)
            pedigree = replace(pedigree, people=complete)
        else:
            warnings = _warn_of_absent_children(pedigree, samples)

    caller: Caller
    tags = find_tags(vcf, info_keys, calling.tag)
    if tags:
        caller = TagCaller(vcf, tags, pedigree.trios if pedigree else None)
    elif pedigree and has_parents:
        assembly = assembly_key(calling.assembly) or header_assembly(vcf.meta)
        caller = TrioCaller(pedigree.trios, vcf.samples, calling.limits, assembly=assembly, source=pedigree.name)
    elif vcf.samples:
        caller = CarrierCaller(vcf.samples, vcf.name, known_children=bool(pedigree))
    else:
        caller = SitesCaller()
    return Plan(caller, pedigree, tuple(warnings))


def _complete_trios(pedigree: Pedigree, samples: pd.Series) -> pd.DataFrame:
    """The trios whose three members are all samples."""
    trios = pedigree.trios
    return trios[among(trios["person"], samples) & among(trios["father"], samples) & among(trios["mother"], samples)]


def _check_any_trio(pedigree: Pedigree, complete: pd.DataFrame, samples: pd.Series, file: str) -> None:
    if complete.empty:
        raise InputError(
            f"has no child of {pedigree.name} together with both parents. Its samples are {some(samples)}; "
            f"the pedigree's children are {some(pedigree.trios['person'])}. Use the same IDs in both.",
            file,
        )


def _warn_of_left_out(pedigree: Pedigree, complete: pd.DataFrame, samples: pd.Series) -> list[str]:
    warnings = []
    incomplete = len(pedigree.trios) - len(complete)
    if incomplete:
        warnings.append(f"Trios of the pedigree that lack a member in the VCF, and are not counted: {incomplete:,}.")
    members = pd.concat([complete["person"], complete["father"], complete["mother"]])
    outside = int((~among(samples, members)).sum())
    if outside:
        warnings.append(f"Samples that are in no complete trio, and give no mutations: {outside:,}.")
    return warnings


def _warn_of_absent_children(pedigree: Pedigree, samples: pd.Series) -> list[str]:
    """A VCF of the children alone may leave out those who have no mutation."""
    absent = len(pedigree.trios) - len(samples)
    if not absent:
        return []
    return [f"Children of the pedigree who are not in the VCF, and count as trios without a mutation: {absent:,}."]
