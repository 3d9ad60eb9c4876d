#!/usr/bin/env bash
about="Simulate radio sessions from LibriSpeech, run each method on them from audio alone, and
print role errors and speaker confusion by variant."
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../path.sh"
. "$SPKSEG_ROOT/cmd.sh"

corpus="" exp=exp/atc_librispeech readers="test"
variants="realistic standard two_controllers scanner shift_change no_squelch no_gap irregular"
sessions=10 variant_sessions=3 transmissions=0 seed=0 methods="default paper" system_config=""
report=false nj=1 cmd=$train_cmd
options=(
  "corpus            the LibriSpeech folder; without it, 6.7 GB are downloaded from OpenSLR"
  "exp               where sessions and results go"
  "readers           which set of the split speaks: tune or test"
  "variants          those to simulate, separated by spaces; there is also day"
  "sessions          sessions of the standard and the realistic variant"
  "variant_sessions  sessions of each other variant"
  "transmissions     in each session; 0 for the variant's own"
  "seed              random seed"
  "methods           the methods to compare; '' only simulates"
  "system_config     a conf file for the main run.sh"
  "report            write report.html for each run"
  "nj                number of jobs"
  "cmd               job launcher, as set in cmd.sh"
)
. "$SPKSEG_ROOT/utils/parse_options.sh"

read -ra variant_list <<<"$variants"
read -ra method_list <<<"$methods"
runs=()
for variant in "${variant_list[@]}"; do
  simulated=$exp/$readers/$variant/corpus
  count=$variant_sessions
  [[ $variant != standard && $variant != realistic ]] || count=$sessions
  "$SPKSEG_ROOT/local/simulate_radio.py" --corpus="$corpus" --readers "$readers" --seed "$seed" \
    --variant "$variant" --sessions "$count" --transmissions "$transmissions" -- "$simulated"

  for method in "${method_list[@]}"; do
    run=$exp/$readers/$variant/$method
    runs+=("$run")
    "$SPKSEG_ROOT/run.sh" ${system_config:+"--config=$system_config"} --method "$method" \
      --data="$simulated/data" --reference="$simulated/truth/ref.rttm" --exp="$run" \
      --report "$report" --nj "$nj" --cmd "$cmd"
  done
done

if ((${#runs[@]})); then
  "$SPKSEG_ROOT/local/summarise_variants.py" -- "$exp/$readers/summary.csv" "${runs[@]}"
fi
