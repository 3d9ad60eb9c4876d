#!/usr/bin/env bash
about="Speaker verification on LibriSpeech: the fixed protocol, and the conditions of the 2005
slides on simulated telephone calls. The results page is EXP/results/README.md."
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../path.sh"
. "$SPKSEG_ROOT/cmd.sh"
. "$SPKSEG_ROOT/local/sre/grid.sh"

corpus="" mirror="" utterances="" exp=exp/sre_librispeech conditions=all sizes=default
fixed_systems="" extra_systems=nap outside="" calls_config="" stage=1 stop_stage=10 nj=1
cmd=$train_cmd
options=(
  "corpus         the LibriSpeech folder; without it, 6.7 GB are downloaded from OpenSLR"
  "mirror         another place to download it from"
  "utterances     a list to use in place of egs/sre_librispeech/utterances"
  "exp            where data, models and results go"
  "conditions     <training>-<test> pairs of the slides' grid, separated by spaces"
  "sizes          model sizes: default, slides, or a conf file for train-background"
  "fixed_systems  systems on the fixed protocol (default: those of train-background)"
  "extra_systems  get a row in conditions of separate sides, but are not fused there"
  "outside        a folder of further score files to fuse: <condition>/<name>"
  "calls_config   a conf file for local/simulate_calls.py"
  "stage          first stage to run"
  "stop_stage     last stage to run"
  "nj             number of jobs; each uses its share of the cores"
  "cmd            job launcher, as set in cmd.sh"
)
. "$SPKSEG_ROOT/utils/parse_options.sh"

check_options
case $sizes in
  default) sizes="" ;;
  slides) sizes=$SPKSEG_ROOT/egs/sre05/conf/slides.conf ;;
esac
sized=(${sizes:+"--config=$sizes"})
fixed=$exp/fixed calls=$exp/calls results=$exp/results
data=$calls/data
systems=$(systems_of "${condition_list[@]}")

if wanted 1 "prepare the fixed protocol and simulate calls"; then
  source=("--corpus=$corpus" ${mirror:+"--mirror=$mirror"} ${utterances:+"--utterances=$utterances"})
  "$SPKSEG_ROOT/local/prepare_sre_librispeech.py" "${source[@]}" -- "$fixed/data"
  "$SPKSEG_ROOT/local/simulate_calls.py" "${source[@]}" ${calls_config:+"--config=$calls_config"} \
    -- "$data"
fi

if wanted 2 "label phones"; then
  if [[ $systems == *psmfcc* ]]; then
    label_speech phones "$data/background"
    label_speech phones "$data/test/1conv4w"
    for training in "$data"/train/*conv4w; do # their sides are all tests, too
      owned.py --write="$training/phones.ctm" <"$data/test/1conv4w/phones.ctm"
    done
  fi
  if [[ $fixed_systems == *psmfcc* ]]; then
    for part in background enroll test; do
      label_speech phones "$fixed/data/$part"
    done
  fi
fi

if wanted 3 "the fixed protocol"; then
  train_model "$fixed/data/background" "$fixed/model" "${sized[@]}" \
    ${fixed_systems:+--systems "$fixed_systems"}
  owned.py --empty="$fixed/scores" # an earlier run may have had other systems
  score_trials.py --nj "$nj" --cmd "$cmd" --work="$exp/work" --model="$fixed/model" \
    --enroll="$fixed/data/enroll" --test="$fixed/data/test" --trials="$fixed/data/trials" \
    --system-scores="$fixed/scores" --out="$fixed/scores/fusion"
  named=()
  for file in "$fixed"/scores/*; do
    named+=("${file##*/}=$file")
  done
  evaluate "$fixed/data/trials" "$fixed/data/speakers" "$results/fixed" "Fixed protocol" "${named[@]}"
fi

if wanted 4 "train the background of the calls"; then
  train_model "$data/background" "$calls/model" "${sized[@]}" --fusion false \
    --systems "$systems,$extra_systems"
fi

if wanted 5 "score the conditions"; then
  for condition in "${condition_list[@]}"; do
    extra=$extra_systems
    [[ $condition != *2w* ]] || extra=""
    score_condition "$calls/model" "$data" "$condition" "$calls/scores/$condition" \
      --systems "$(systems_of "$condition"),$extra"
  done
fi

# keyed_scores KEY SCORES: the lines of SCORES whose trials are in KEY.
keyed_scores() { cat -- "$@" | awk '$3 ~ /target/ { keyed[$1, $2]; next } ($1, $2) in keyed'; }

if wanted 6 "fuse each half of the speakers, and carry the fusion to the other"; then
  for condition in "${condition_list[@]}"; do
    fusion=$calls/fusion/$condition
    scores_of "$condition" "$calls/scores"
    for half in a b; do
      train_fusion "$data" "$data/keys_$half/$condition" "$fusion/$half" "${named[@]}"
      fuse_scores.py --apply="$fusion/$half/fusion.json" --out="$fusion/$half/all" -- "${named[@]}"
    done
    on_a=$(keyed_scores "$data/keys_a/$condition" "$fusion/b/all")
    on_b=$(keyed_scores "$data/keys_b/$condition" "$fusion/a/all")
    printf '%s\n' "$on_a" "$on_b" | owned.py --write="$fusion/carried"
    for system in ${extra_systems//,/ }; do
      [[ $condition == *2w* ]] || named+=("$system=$calls/scores/$condition/$system")
    done
    evaluate "$data/keys/$condition" "$data/speakers" "$results/$condition" "$condition" \
      "${named[@]}" "fusion=$fusion/carried"
  done
fi

# variant NAME MODEL [OPTION...]: the MFCC system on `condition`, as one more of `named`.
variant() {
  local out=$calls/variants/$condition/${1//[^a-zA-Z]/_}
  score_condition "$calls/$2" "$data" "$condition" "$out" --systems mfcc "${@:3}"
  named+=("$1=$out/mfcc")
}

if wanted 7 "leave out RASTA, feature mapping and T-norm"; then
  mfcc=("${sized[@]}" --fusion false --systems mfcc)
  train_model "$data/background" "$calls/no_rasta" "${mfcc[@]}" --rasta false
  train_model "$data/background" "$calls/no_mapping" "${mfcc[@]}" --feature-mapping false
  train_model "$data/background" "$calls/neither" "${mfcc[@]}" --rasta false --feature-mapping false
  condition=1conv4w-1conv4w named=()
  variant "all three" model
  variant "no RASTA" no_rasta
  variant "no feature mapping" no_mapping
  variant "no T-norm" model --tnorm none
  variant "T-norm alone" neither
  variant "none of them" neither --tnorm none
  evaluate "$data/keys/$condition" "$data/speakers" "$results/ablation" \
    "The MFCC system on $condition" "${named[@]}"
fi

if wanted 8 "compare ways to find the speaker in summed calls"; then
  "$SPKSEG_ROOT/local/score_diarized_calls.py" --work="$exp/work" -- "$calls/model" "$data" \
    "$calls/diarized"
  for condition in 3conv2w-1conv4w 3conv2w-1conv2w; do
    named=()
    variant "clustering only" no_mapping --gender-segmentation false
    variant "with feature mapping" model --gender-segmentation false
    variant "with gender segmentation" model
    named+=("GLR diarization=$calls/diarized/$condition")
    evaluate "$data/keys/$condition" "$data/speakers" "$results/summed_$condition" \
      "Segmentation on $condition" "${named[@]}"
  done
fi

if wanted 9 "name and link the speakers of diarized calls"; then
  train_model "$data/background" "$calls/calibrated" "${sized[@]}"
  "$SPKSEG_ROOT/local/measure_voices.py" -- "$calls/calibrated" "$data" "$calls/voices" "$results"
fi

if wanted 10 "write the results page"; then
  "$SPKSEG_ROOT/local/summarise_sre_librispeech.py" -- "$exp" "${condition_list[@]}"
fi
