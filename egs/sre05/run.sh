#!/usr/bin/env bash
about="The systems of the 2005 slides on a corpus in the layout of NIST's 2005 evaluation.
EXP/results gets a table, a DET plot and a file in NIST's form for each condition."
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../path.sh"
. "$SPKSEG_ROOT/cmd.sh"
. "$SPKSEG_ROOT/local/sre/grid.sh"

corpus="" test_corpus="" key="" background="" cohort="" words="" phones="" fusion_from=""
outside="" conditions=all sizes="" exp=exp/sre05 stage=1 stop_stage=5 nj=1 cmd=$train_cmd
language_thresholds=""
options=(
  "corpus       a folder with the .trn, .ndx and .sph files, at any depth"
  "test_corpus  a second folder, if the tests came apart from the training data"
  "key          the answer key, such as sre05-key-v7b.txt"
  "background   a data directory for the background models"
  "cohort       a data directory for the T-norm models (default: the background)"
  "words        a CTM of the corpus's words (default: from pocketsphinx)"
  "phones       a CTM of the corpus's phones (default: from pocketsphinx)"
  "fusion_from  the EXP of a run on other speakers, whose fusions and thresholds to use"
  "outside      a folder of further score files to fuse: <condition>/<name>"
  "conditions   <training>-<test> pairs, separated by spaces; all that the corpus has"
  "sizes        a conf file for train-background (default: egs/sre05/conf/slides.conf)"
  "exp          where data, models and results go"
  "stage        first stage to run"
  "stop_stage   last stage to run"
  "nj           number of jobs; each uses its share of the cores"
  "cmd          job launcher, as set in cmd.sh"
  "language_thresholds  as in spkseg verify, for the conditions that train on summed calls"
  "...          any setting of spkseg verify that applies to all the conditions run"
)
. "$SPKSEG_ROOT/utils/parse_options.sh"

check_options
((stage > 1)) || [[ $corpus && $key ]] || fail "--corpus DIR and --key FILE must be set"
((stage > 3)) || [ -f "$background/wav.scp" ] || fail "--background must be a data directory"
for file in "$phones" "$words" "$sizes"; do
  [ -z "$file" ] || [ -f "$file" ] || fail "$file: no such file"
done
data=$exp/data

if wanted 1 "prepare the data"; then
  "$SPKSEG_ROOT/local/prepare_sre05.py" -- "$key" "$data" "$corpus" ${test_corpus:+"$test_corpus"}
fi

present=()
for condition in "${condition_list[@]}"; do
  if [ -f "$data/trials/$condition" ]; then
    present+=("$condition")
  elif [ "$conditions" != all ]; then
    fail "$data has no trials of $condition"
  fi
done
((${#present[@]})) || fail "$data has no trials; run from --stage 1"
systems=$(systems_of "${present[@]}")
[[ -z $language_thresholds || ${present[*]} == *2w-* ]] ||
  fail "--language-thresholds has no effect: no condition trains on summed calls"

# give_labels phones|words DATA [CTM]
give_labels() {
  if [ -n "$3" ]; then
    owned.py --write="$2/$1.ctm" <"$3"
  else
    label_speech "$1" "$2"
  fi
}

if wanted 2 "label words and phones" && [[ $systems == *psmfcc* ]]; then
  for folder in "$background" ${cohort:+"$cohort"}; do
    [ -f "$folder/phones.ctm" ] || fail "$folder needs a phones.ctm: steps/label_speech.py makes one"
  done
  for folder in "$data"/{train,test}/*conv4w; do
    give_labels phones "$folder" "$phones"
    give_labels words "$folder" "$words"
  done
fi

if wanted 3 "train the background"; then
  train_model "$background" "$exp/model" --config="${sizes:-$SPKSEG_ROOT/egs/sre05/conf/slides.conf}" \
    ${cohort:+"--cohort=$cohort"} --systems "$systems" --fusion false
fi

if wanted 4 "score the conditions"; then
  for condition in "${present[@]}"; do
    thresholds=$language_thresholds
    [[ $condition == *2w-* ]] || thresholds=""
    score_condition "$exp/model" "$data" "$condition" "$exp/scores/$condition" "${forwarded[@]}" \
      ${thresholds:+"--language-thresholds=$thresholds"}
  done
fi

if wanted 5 "fuse, decide and count errors"; then
  for condition in "${present[@]}"; do
    fusion=$exp/fusion/$condition
    scores_of "$condition" "$exp/scores"
    train_fusion "$data" "$data/keys/$condition" "$fusion" "${named[@]}"
    final=${fusion_from:-$exp}/fusion/$condition/fusion.json
    fuse_scores.py --apply="$final" --out="$fusion/final" -- "${named[@]}"
    named+=("fusion, cross-validated=$fusion/held_out")
    if [ -n "$fusion_from" ]; then
      named+=("fusion, from other speakers=$fusion/final")
      decided=("$fusion/final")
    else # the final perceptron has seen the key, so it scores only the trials that are not in it
      decided=("$fusion/final" "$fusion/held_out")
    fi
    evaluate "$data/keys/$condition" "$data/speakers" "$exp/results/$condition" "$condition" \
      "${named[@]}"
    "$SPKSEG_ROOT/local/write_sre05_results.py" -- "$data" "$condition" "$final" \
      "$exp/results/$condition.txt" "${decided[@]}"
  done
fi
