#!/usr/bin/env bash
about="Find who spoke when on a radio channel, stage by stage. Without --audio, --data or --stage
it runs a synthetic demo."
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/path.sh"
. "$SPKSEG_ROOT/cmd.sh"
. "$SPKSEG_ROOT/utils/one_process.sh"

audio="" data="" segments="" exp="" reference="" uem="" stage=1 stop_stage=8 nj=1 cmd=$train_cmd
transcribe=false asr_model="" language="" callsigns=""
options=(
  "audio       an audio file, or a folder of them"
  "data        or a Kaldi data directory; its segments are used if present"
  "segments    a Kaldi segments file for --audio"
  "exp         the experiment folder (the demo's is exp/demo)"
  "reference   labels to score against: RTTM, Audacity, TextGrid or CSV"
  "uem         the regions to score"
  "transcribe  add words and callsigns, in stage 8; the next three imply it"
  "asr_model   a Whisper model: a folder or a hub name"
  "language    Whisper's code for it"
  "callsigns   a file of the flights that are known to be about"
  "stage       first stage to run"
  "stop_stage  last stage to run"
  "nj          number of jobs; each uses its share of the cores"
  "cmd         job launcher, as set in cmd.sh"
  "...         any setting of spkseg diarize"
)
. "$SPKSEG_ROOT/utils/parse_options.sh"

fail() { echo "run.sh: error: $*" >&2 && exit "${status:-2}"; }
remove_if_unused() { [ -e "$1/stamp.json" ] || { rm -- "$1/.lock" && rmdir -- "$1"; }; }

((stage <= stop_stage && stage <= 8)) || fail "no stage lies from --stage $stage to --stop-stage $stop_stage"
if [ -z "$audio$data" ] && { [ -z "$exp" ] || ((stage <= 1)); }; then
  exp=${exp:-exp/demo}
  if [ -e "$exp/data/wav.scp" ] && ! grep -q -- '^demo .*/local/demo/demo\.opus' "$exp/data/wav.scp"; then
    fail "$exp holds a run on other audio; give --audio or --data, or --stage 2 or later"
  fi
  echo "No --audio or --data: running the synthetic demo" >&2
  audio=$SPKSEG_ROOT/local/demo/demo.opus
  reference=${reference:-$SPKSEG_ROOT/local/demo/demo.rttm}
fi
[ -n "$audio$data" ] || [ -z "$segments" ] || fail "--segments needs --audio or --data"
[ -n "$exp" ] || fail "--exp DIR is required with --audio or --data"
[ -n "$reference" ] || ((stage != 7)) || fail "stage 7 needs --reference"
input=(${audio:+"--audio=$audio"} ${data:+"--data=$data"} ${segments:+"--segments=$segments"})
labels=(${reference:+"--reference=$reference"} ${uem:+"--uem=$uem"})
jobs=(--nj "$nj" --cmd "$cmd")
common=("${forwarded[@]}" --lock-fd 9 -- "$exp")

# The steps lock this open file, which then keeps other runs out until this one ends.
((stage <= 1)) || [ -e "$exp/stamp.json" ] || fail "$exp: not an experiment folder; run from --stage 1"
[ -d "$exp" ] && is_new=false || is_new=true
mkdir -p -- "$exp" || exit 1
trap 'stop_steps; ! $is_new || remove_if_unused "$exp"' EXIT
exec 9>>"$exp/.lock"
start_steps "$exp"

if wanted 1 "prepare the data directory"; then
  step prepare_data.py --if-changed true "${input[@]}" "${labels[@]}" "${common[@]}" || {
    unchanged=$? && ((unchanged == 3)) || exit "$unchanged"
    stage=6
  }
elif [ -n "$audio$data" ]; then
  step prepare_data.py --check "${input[@]}" "${labels[@]}" "${common[@]}"
fi

if wanted 2 "segment into transmissions"; then
  step segment.py "${jobs[@]}" "${common[@]}"
fi

if wanted 3 "compute cepstra, and embeddings if there is a model"; then
  step make_mfcc.py "${jobs[@]}" "${common[@]}"
  step extract_xvectors.py "${jobs[@]}" "${common[@]}"
fi

if wanted 4 "compute GLR distances"; then
  step compute_distances.py "${jobs[@]}" "${common[@]}"
fi

if wanted 5 "cluster speakers and assign roles"; then
  step cluster.py "${jobs[@]}" "${common[@]}"
fi

if wanted 6 "write RTTM, turns and the report"; then
  step write_results.py "${labels[@]}" "${common[@]}"
fi

if [ -n "$reference" ] && wanted 7 "score"; then
  step score_run.py "${labels[@]}" "${common[@]}"
fi

asr=(${asr_model:+"--asr-model=$asr_model"} ${language:+"--language=$language"} ${callsigns:+"--callsigns=$callsigns"})
if { $transcribe || ((${#asr[@]} || stage == 8)); } && wanted 8 "transcribe"; then
  step transcribe.py "${jobs[@]}" "${asr[@]}" --lock-fd 9 -- "$exp"
fi

for failed in "$exp"/{segmented,mfcc,xvectors,distances,clusters}/failed; do
  [ ! -s "$failed" ] || status=1 fail "these recordings failed:"$'\n'"$(cat -- "$failed")"
done
