# shellcheck shell=bash
# What the verification recipes share: the slides' grid of conditions, as calls of the steps.
# A condition is <training>-<test>; local/sre/conditions.py describes an evaluation's folder.
# The recipe sets exp, nj, cmd, stage, stop_stage, conditions and outside.
# shellcheck disable=SC2154

fail() { echo "run.sh: error: $*" >&2 && exit 2; }

# check_options: sets `condition_list` from `conditions`, where `all` is the whole grid.
check_options() {
  local grid condition
  grid=({10sec4w,1conv4w,3conv4w,8conv4w,3conv2w}-{10sec4w,1conv4w,1conv2w})
  read -ra condition_list <<<"${conditions/#all/${grid[*]}}"
  for condition in "${condition_list[@]:-}"; do
    [[ " ${grid[*]} " == *" $condition "* ]] || fail "'$condition' is none of: ${grid[*]}"
  done
  ((stage <= stop_stage)) || fail "no stage lies from --stage $stage to --stop-stage $stop_stage"
  [ -z "$outside" ] || [ -d "$outside" ] || fail "--outside $outside: no such folder"
}

# systems_of CONDITION...: those that the slides fuse in any of them, separated by commas.
systems_of() {
  local condition systems=mfcc
  for condition; do
    case $condition in
      *2w*) ;;
      *10sec*) systems=fmbwf0,lpcc,mfcc ;;
      *) systems=fmbwf0,lpcc,mfcc,psmfcc,wlm && break ;;
    esac
  done
  echo "$systems"
}

# rules_of CONDITION: sets `rules` to the options for its T-norm cohort, switch and segmentation.
rules_of() {
  case $1 in
    10sec4w-1conv4w) rules=(--tnorm pooled --switch true) ;;
    10sec4w-*) rules=(--tnorm short) ;;
    *) rules=(--tnorm gender) ;;
  esac
  case $1 in
    *2w-*2w) rules+=(--summed both) ;;
    *2w-*) rules+=(--summed enroll) ;;
    *2w) rules+=(--summed test) ;;
  esac
}

# train_model DATA MODEL [OPTION...]
train_model() {
  train_background.py --nj "$nj" --cmd "$cmd" --work="$exp/work" "${@:3}" --out="$2" -- "$1"
}

# label_speech phones|words DATA
label_speech() {
  label_speech.py --nj "$nj" --cmd "$cmd" --unit "$1" -- "$2" "$exp/work/asr" "$2/$1.ctm"
}

# score_condition MODEL EVALUATION CONDITION OUT [OPTION...]: OUT gets a score file for each system.
score_condition() {
  local rules
  rules_of "$3"
  score_trials.py --nj "$nj" --cmd "$cmd" --work="$exp/work" --model="$1" \
    --enroll="$2/train/${3%-*}" --test="$2/test/${3#*-}" --trials="$2/trials/$3" \
    --out="$4/mean" --system-scores="$4" --systems "$(systems_of "$3")" "${rules[@]}" "${@:5}"
}

# scores_of CONDITION SCORES: sets `named` to NAME=FILE for each system to fuse, ours or outside.
scores_of() {
  local system file
  named=()
  for system in $(systems_of "$1" | tr , ' '); do
    named+=("$system=$2/$1/$system")
  done
  for file in ${outside:+"$outside/$1"/*}; do
    [ ! -f "$file" ] || named+=("$(basename -- "$file")=$file")
  done
}

# train_fusion EVALUATION KEY OUT NAME=FILE...
train_fusion() {
  fuse_scores.py --key="$2" --model-speakers="$1/speakers" --test-speakers="$1/speakers" \
    --out="$3" -- "${@:4}"
}

# evaluate KEY SPEAKERS OUT TITLE NAME=FILE...: a row and a DET curve for each name.
evaluate() {
  evaluate_scores.py --key="$1" --model-speakers="$2" --out="$3" --title="$4" -- "${@:5}"
}
