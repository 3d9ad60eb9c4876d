#!/usr/bin/env bash
about="Reproduce every table and figure of Gish, Siu and Rohlicek (1991) on a labelled data
directory, or else on simulated radio sessions. The results page is EXP/results/README.md."
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../path.sh"

data="" pool=false description="" corpus="" sessions=10 exp=exp/gish1991
options=(
  "data         a data directory with utt2spk, and roles in utt2role or in the speaker ids"
  "pool         all its recordings are one frequency, as with many short clips"
  "description  what the page calls it"
  "corpus       without --data: the LibriSpeech folder; without both, it is downloaded"
  "sessions     without --data: sessions to simulate"
  "exp          where results go"
)
. "$SPKSEG_ROOT/utils/parse_options.sh"

if [ -n "$data" ] && [ -n "$corpus" ]; then
  echo "run.sh: error: give --data or --corpus, not both" >&2
  exit 2
elif [ -z "$data" ]; then
  "$SPKSEG_ROOT/local/simulate_radio.py" --corpus="$corpus" --sessions "$sessions" -- "$exp/corpus"
  data=$exp/corpus/truth
  description="simulated radio, made from LibriSpeech. Its numbers of segments and their median"
  description+=" durations were set from the paper, so those agree by construction"
fi

"$SPKSEG_ROOT/local/reproduce_gish1991.py" --description="$description" --pool "$pool" \
  -- "$data" "$exp/results"
