#!/usr/bin/env bash
# Prints every figure of docs/benchmarks.md, in some hours. It needs the `benchmarks` extra, Java 17 and Chromium.
# Usage: benchmarks/all.sh DATA_FOLDER WORK_FOLDER
set -euo pipefail
mkdir -p "$2"
TERMKIN_DATA=$(realpath "$1") work=$(realpath "$2")
export TERMKIN_DATA
cd "$(dirname "$0")/.."

run() {
  printf '\n## %s\n\n' "$*"
  python "benchmarks/$1.py" "${@:2}"
}

recipes/train.sh "$TERMKIN_DATA" "$work" prepare blind
run accuracy
run calibration "$work"
run speed
run scale
run search "$work/search"
run alignment "$work/matching" accuracy calibration ablation coherence speed scale --blind "$work/blind"
run subsumption "$work/matching" candidates parents --blind "$work/blind"
run insertion
run comparison
run similarity "$work/similarity"
run review
run serving
run migration
