#!/usr/bin/env bash
# Learns the bundled state models and scores again. Needs Debian's maffilter-examples, and `conatlas` and its python on the PATH.
# Usage: rebuild_states.sh PACKAGES
set -euo pipefail
packages=$(realpath "$1")
cd "$(dirname "$0")"
fungus=/usr/share/doc/maffilter/examples/Ztritici
export CONATLAS_MIRROR="" CONATLAS_STORE=$(mktemp -d)
trap 'rm -rf "$CONATLAS_STORE"' EXIT

python -m conatlas.pipeline.datasets.human_excerpt "$packages" alignments
cp "$packages/maf/hg38_8way/tree.nwk" alignments/hg38_8way.nwk
cp "$packages/maf/mm9_30way/ucsc_mm9_chr10_big.maf.gz" alignments/mm9_30way.maf.gz

conatlas states train alignments/hg38_8way.maf.gz --reference hg38 --name new-hg38-8way --alignment "8-way excerpt" \
    --tree alignments/hg38_8way.nwk --species alignments/species.tsv
conatlas states segment alignments/hg38_8way.maf.gz --reference hg38 --model new-hg38-8way
conatlas states enrich new-hg38-8way-segments alignments/hg38_8way.gtf.gz --name new-hg38-8way-genes
conatlas states alleles alignments/hg38_8way.maf.gz --reference hg38 --model new-hg38-8way
conatlas states changes new-hg38-8way-alleles alignments/hg38_8way.gtf.gz --name new-hg38-8way-changes
conatlas genes import alignments/hg38_8way.gtf.gz --assembly hg38 --name new-hg38-8way-gene-models
conatlas genome import alignments/hg38_8way.maf.gz --reference hg38 --assembly hg38 --name new-hg38-8way-genome
conatlas fitcons divergence alignments/hg38_8way.maf.gz --reference hg38 --outgroups rheMac3,canFam3,bosTau8,mm10 \
    --genes alignments/hg38_8way.gtf.gz --neutral intron --name new-hg38-8way-fitconsd

conatlas states train alignments/mm9_30way.maf.gz --reference mm9 --name new-mm9-30way --alignment "30-way excerpt" \
    --species alignments/species.tsv
conatlas states segment alignments/mm9_30way.maf.gz --reference mm9 --model new-mm9-30way
conatlas states alleles alignments/mm9_30way.maf.gz --reference mm9 --model new-mm9-30way

conatlas states train $fungus/tba_refIPO323.maf.gz --reference Ztritici_IPO323 --name new-ztritici-13way \
    --assembly IPO323 --organism "Z. tritici" --species alignments/species.tsv --keep-work
conatlas states segment $fungus/tba_refIPO323.maf.gz --reference Ztritici_IPO323 --model new-ztritici-13way \
    --whole-chromosomes --name fungus-segments
conatlas states enrich fungus-segments $fungus/Mgraminicolav2.*.gff.gz --name new-ztritici-13way-genes

shared=($fungus/tba_refIPO323.maf.gz --reference Ztritici_IPO323 --assembly IPO323 --genes $fungus/Mgr*.gff.gz)
strains=$(echo Zpseudotritici_{53,221,431,591,3111} | tr ' ' ,)
others=Zardabiliae_111,Spasserinii_P63
conatlas fitcons build "${shared[@]}" --strains $strains --outgroups Ztritici_IPO323,$others --cutoff 0.3 \
    --neutral four-fold --name fitcons
conatlas fitcons divergence "${shared[@]}" --outgroups Zpseudotritici_53,$others --neutral four-fold --name fitconsd
conatlas scores train "${shared[@]}" --outgroups Zpseudotritici_53,$others --ignore-species Ztritici_A26b,Ztritici_A48b \
    --separate --held-out "$CONATLAS_STORE/held.tsv"
awk 'NR == 1 || NR % 10 == 0' "$CONATLAS_STORE/held.tsv" >"$CONATLAS_STORE/sample.tsv"
conatlas scores evaluate "$CONATLAS_STORE/sample.tsv" --score depletion --score conservation --assembly IPO323 \
    --stored fitcons-track --stored fitconsd-track --name new-ztritici-held-out >/dev/null
for name in fitcons fitconsd; do mv "$CONATLAS_STORE/$name" "$CONATLAS_STORE/new-ztritici-$name"; done

rm -rf states && mkdir states
for made in "$CONATLAS_STORE"/new-*; do
    cp -r "$made" "states/${made##*/new-}"
done
rm states/*/seal.json # a store seals its own copy
chmod -R go+rX states
