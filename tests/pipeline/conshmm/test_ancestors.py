from conatlas.api.states.training import train_states
from conatlas.pipeline.conshmm.states.segmenting import check_species
from conatlas.pipeline.conshmm.states.stored_models import model_from_tables
from tests import made_up


def test_ancestors_are_species_only_on_request(tmp_path):
    maf = tmp_path / "cactus.maf"
    maf.write_text(made_up.maf_text(made_up.planted_outcomes(1000, 1), species=["rn6", "hg38", "Anc0"]))

    def learned(**options):
        result = train_states(maf, reference="mm10", states=2, iterations=1, store=tmp_path / "store", **options)
        return model_from_tables(result.record.tables)

    assert learned().species == ["hg38", "rn6"]
    with_ancestor = learned(include_ancestors=True)
    assert with_ancestor.species == ["Anc0", "hg38", "rn6"]
    alignment = made_up.read_alignment(tmp_path, maf, reference="mm10")
    assert not check_species(alignment, with_ancestor, (), allow_missing=False)
