"""Where the vertebrates of UCSC's alignments belong, by their assemblies' or their Latin names."""

import re
from typing import NamedTuple

from conatlas.pipeline.core.assemblies import stem


class Taxon(NamedTuple):
    """A species' place among the vertebrates."""

    clade: str  # as the ConsHMM authors' list of species names it
    lineage: tuple[str, ...]  # the familiar taxa that hold it, from the widest inward


VERTEBRATES = ("vertebrates",)
AMNIOTES = (*VERTEBRATES, "amniotes")
REPTILES = (*AMNIOTES, "birds and reptiles")
MAMMALS = (*AMNIOTES, "mammals")
PLACENTALS = (*MAMMALS, "placental mammals")
PRIMATES = (*PLACENTALS, "primates")
RODENTS = (*PLACENTALS, "rodents")
MEMBERS = {
    Taxon("Primate", (*PRIMATES, "apes")): "hg hs homSap panTro panPan gorGor ponAbe ponPyg nomLeu",
    Taxon("Primate", PRIMATES): (
        "rheMac macMul macFas macNem papHam cerAty manLeu chlSab nasLar colAng rhiRox rhiBie "
        "calJac saiBol cebCap aotNan tarSyr carSyr micMur proCoq eulMac eulFla otoGar"
    ),
    Taxon("Euarchontoglires", (*RODENTS, "mouse-like rodents")): "mm musMus rn ratNor micOch criGri mesAur perMan",
    Taxon("Euarchontoglires", RODENTS): "speTri ictTri jacJac dipOrd casCan hetGla cavPor chiLan octDeg",
    Taxon("Euarchontoglires", PLACENTALS): "tupChi tupBel galVar oryCun ochPri",
    Taxon("Laurasiatheria", (*PLACENTALS, "carnivores")): (
        "canFam canLup felCat musFur musPut ailMel odoRosDiv odoRos lepWed neoSch enhLutNer"
    ),
    Taxon("Laurasiatheria", (*PLACENTALS, "even-toed ungulates and whales")): (
        "susScr vicPac camFer turTru orcOrc balAcu panHod bosTau oviAri capHir"
    ),
    Taxon("Laurasiatheria", PLACENTALS): (
        "equCab cerSim manPen pteAle pteVam myoDav myoLuc eptFus eriEur sorAra conCri"
    ),
    Taxon("Afrotheria", PLACENTALS): "loxAfr proCap eleEdw triMan chrAsi echTel oryAfe",
    Taxon("Other mammals", PLACENTALS): "dasNov choHof",
    Taxon("Other mammals", (*MAMMALS, "marsupials")): "monDom sarHar macEug",
    Taxon("Other mammals", MAMMALS): "ornAna",
    Taxon("Aves", (*REPTILES, "birds")): (
        "falChe falPer ficAlb zonAlb geoFor taeGut pseHum melUnd amaVit araMac colLiv anaPla galGal melGal"
    ),
    Taxon("Sarcopterygii", REPTILES): "allMis cheMyd chrPic pelSin apaSpi anoCar",
    Taxon("Sarcopterygii", (*VERTEBRATES, "frogs")): "xenTro xenLae nanPar",
    Taxon("Sarcopterygii", VERTEBRATES): "latCha",
    Taxon("Fish", (*VERTEBRATES, "ray-finned fish")): (
        "tetNig fr takRub takFla oreNil neoBri hapBur mayZeb punNye oryLat xipMac gasAcu gadMor danRer astMex lepOcu"
    ),
    Taxon("Fish", VERTEBRATES): "calMil petMar",
}
TAXA = {member.lower(): taxon for taxon, members in MEMBERS.items() for member in members.split()}
LATIN_NAME = re.compile(r"([a-z]{3})[a-z]*[_ ]([a-z]{3})[a-z_ ]*")


def taxon_of(species: str) -> Taxon | None:
    """`bosTau8` and `Bos_taurus` are both the cow. None for a species that is not among `MEMBERS`."""
    latin = LATIN_NAME.fullmatch(species.lower())
    return TAXA.get("".join(latin.groups()) if latin else stem(species))


def shared_lineage(first: Taxon, second: Taxon) -> tuple[str, ...]:
    """The taxa that hold both, from the widest inward."""
    return tuple(name for name in first.lineage if name in second.lineage)
