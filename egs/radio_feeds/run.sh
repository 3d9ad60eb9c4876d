#!/usr/bin/env bash
about="Role errors on four real half-hour feeds. The audio is not ours to give: see README.md."
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=path.sh
. "$here/../../path.sh"

audio="" unlabelled="" labels=$here/labels exp=exp/radio_feeds stage=1 stop_stage=7
flights=$here/flights corpus="" embedding_model="" asr_model=""
options=(
  "audio       a folder with bos.mp3, jfk_2017.mp3, ord_app.mp3 and sfo_twr.mp3"
  "unlabelled  a folder with the feeds of UNLABELLED.tsv, to leave each airport out"
  "labels      a folder with one label file for each recording"
  "flights     the same for flights"
  "corpus      LibriSpeech, which stage 5 needs for that"
  "embedding_model  a pretrained speaker model, to compare in stage 5"
  "asr_model   a Whisper model, for stage 6"
  "exp         where results go"
  "stage       1: both methods; 2: the ablation; 3: tuning; 4: conditions; 5: pilots; 6: callsigns; 7: live"
  "stop_stage  last stage to run"
)
. "$SPKSEG_ROOT/utils/parse_options.sh"

[ -n "$audio" ] || { echo "run.sh: error: --audio DIR is required; see $here/README.md" >&2 && exit 2; }

if wanted 1 "run both methods"; then
  for method in paper default; do
    "$SPKSEG_ROOT/run.sh" --method "$method" --audio="$audio" --reference="$labels" --exp="$exp/$method"
  done
fi

if wanted 2 "switch off each part"; then
  "$SPKSEG_ROOT/local/ablate.py" -- "$exp/default/data" "$labels" "$exp"
fi

if wanted 3 "tune with each feed left out"; then
  tune.py --reference="$labels" --search cluster-threshold=1,3,5 --search voice-weight=0.2,0.3,0.45 \
    --search duration-weight=0.35,0.7 --search clear-switch-penalty=220,300,450 \
    -- "$exp/default/data" "$exp/tuned.conf"
fi

if wanted 4 "score twelve conditions"; then
  "$SPKSEG_ROOT/local/score_conditions.py" ${unlabelled:+"--unlabelled=$unlabelled"} \
    -- "$audio" "$labels" "$exp"
fi

if wanted 5 "tell pilots apart, with each feed left out"; then
  if [ -n "$unlabelled" ] && [ -n "$corpus" ]; then
    for airport in bos ord sfo; do
      others=()
      for feed in "$unlabelled"/*; do
        [[ ${feed##*/} == "$airport"_* ]] || others+=("$feed")
      done
      "$SPKSEG_ROOT/local/train_speaker_model.py" --corpus="$corpus" --updates 6000 \
        -- "${others[@]}" "$exp/unheard/$airport.npz"
    done
  fi
  "$SPKSEG_ROOT/local/fit_flights.py" ${corpus:+"--unheard=$exp/unheard"} \
    --embedding-model="$embedding_model" -- "$audio" "$flights" "$exp"
fi

if [ -n "$asr_model" ] && wanted 6 "transcribe, and score the callsigns"; then
  "$SPKSEG_ROOT/local/score_callsigns.py" -- "$exp/default" "$flights" "$asr_model"
fi

if wanted 7 "listen live"; then
  "$SPKSEG_ROOT/local/score_listening.py" -- "$audio" "$labels" "$exp"
fi
