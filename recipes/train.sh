#!/usr/bin/env bash
# Trains the shipped models. Usage: recipes/train.sh DATA_FOLDER WORK_FOLDER [STEP...]
set -euo pipefail
data=$1 work=$2
shift 2
efo=$data/traits/ontology/efo-3.62.0.obo.gz
held_out=(--exclude "$work/held-out-queries.tsv" --exclude-labels "$work/held-out-strings.tsv")

encoder() {
  local kind=$1 options=()
  shift
  for file in "$work"/encoder/*.tsv; do options+=(--known "$file"); done
  for weight in "$@"; do options+=(--weight "$weight"); done
  termkin train encoder "$efo" "$work/corpus.parquet" --kind "$kind" "${options[@]}" "${held_out[@]}" \
    -o "$work/models/$kind"
}

for step in ${@:-prepare static transformer ranker pairs blind aligner}; do
  case $step in
    prepare) python "$(dirname "$0")/prepare.py" "$data" "$work" ;;
    static)
      encoder static MESH:C=0.03 CHEBI=0.04 HGNC=0.06 GO=0.1 ZFA=0.2 NCIT=0.3 PR=0.3 MESH:D=0.6 ICD10CM=0.6 MP=0.6 ;;
    # The transformer sees far fewer examples, so they are spent on diseases and phenotypes.
    transformer)
      encoder transformer MESH:C=0.003 CHEBI=0.005 HGNC=0.005 GO=0.02 ZFA=0.02 NCIT=0.1 PR=0.03 MESH:D=0.3 \
        ICD10CM=0.4 MP=0.3 UBERON=0.3 OBA=0.3 NCBITaxon=0.1 CL=0.2 Orphanet=0.5 MONDO=0.7 EFO=1.5 ;;
    # For alignment figures: no Mondo, UBERON, EFO or DOID term, no cross-reference and no curated mapping.
    blind)
      termkin train encoder "$work/blind.parquet" "${held_out[@]}" --steps 4000 -o "$work/blind/static" \
        --weight={MESH:C=0.03,CHEBI=0.04,HGNC=0.06,GO=0.1,ZFA=0.2,NCIT=0.3,MESH:D=0.6,ICD10CM=0.6,MP=0.6} ;;
    # These two replace the package's own.
    pairs) python "$(dirname "$0")/pairs.py" "$data" "$work" ;;
    aligner) python "$(dirname "$0")/aligner.py" "$work" "$(dirname "$0")/../src/termkin/models/aligner" ;;
    ranker)
      options=()
      for file in "$work"/ranker/*.tsv; do
        case $file in */model_labelled.tsv) options+=(--uncurated "$file") ;; *) options+=(--known "$file") ;; esac
      done
      termkin train ranker "$efo" "$work"/vocabularies/{HP,DOID,MESH,NCIT,ICD10CM,UBERON,MP}.parquet \
        "${options[@]}" "${held_out[@]}" --static "$work/models/static" \
        --transformer "$work/models/transformer" -o "$work/models" ;;
  esac
done
