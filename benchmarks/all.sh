#!/usr/bin/env bash
# Prints every figure of docs/benchmarks.md, in about an hour and a half, or only those of the given parts.
# It needs the `benchmarks` extra, Java 17 and Chromium.
# Usage: benchmarks/all.sh DATA_FOLDER WORK_FOLDER [PART...]
set -euo pipefail
mkdir -p "$2"
TERMKIN_DATA=$(realpath "$1") work=$(realpath "$2")
export TERMKIN_DATA
shift 2
cd "$(dirname "$0")/.."

[ -d "$work/ranker" ] || recipes/train.sh "$TERMKIN_DATA" "$work" prepare
[ -f "$work/blind/static/termkin.json" ] || recipes/train.sh "$TERMKIN_DATA" "$work" blind

every=(install accuracy calibration speed scale search alignment subsumption insertion comparison similarity review serving migration)
for part in "${@:-${every[@]}}"; do
  case $part in
    calibration | similarity) options=("$work") ;;
    speed) options=(--runs 1 --keep "$work/speed") ;;
    search) options=("$work/search") ;;
    alignment) options=("$work/matching" accuracy calibration ablation coherence speed scale --blind "$work/blind") ;;
    subsumption) options=("$work/matching" candidates parents --blind "$work/blind") ;;
    *) options=() ;;
  esac
  printf '\n## %s\n\n' "$part"
  python "benchmarks/$part.py" "${options[@]}"
done
