#!/usr/bin/env bash
about="Diarization error on simulated dialogs of LibriSpeech readers, and on meetings."
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../path.sh"

corpus="" meetings="" embedding_model="" exp=exp/dialog dialogs=30 seed=1
options=(
  "corpus           the LibriSpeech folder; without it, test-clean is downloaded from OpenSLR"
  "meetings         a folder of audio with ref.rttm and ref.uem"
  "embedding_model  a pretrained speaker model"
  "exp              where dialogs and results go"
  "dialogs          of each set of readers"
  "seed             random seed"
)
. "$SPKSEG_ROOT/utils/parse_options.sh"

# diarize NAME AUDIO OPTION...: prints the total of its table.
diarize() {
  "$SPKSEG_ROOT/run.sh" --method dialog --embedding-model="$embedding_model" --report false \
    --skip-overlap true --exp="$exp/$1" --audio="$2" "${@:3}" | sed -n "s/^ *(total)/$1/p"
}

echo "set, scored seconds, and missed, false alarm, confusion and DER in %"
for readers in tune test; do
  simulated=$exp/${readers}_corpus
  "$SPKSEG_ROOT/local/simulate_dialogs.py" --corpus="$corpus" --readers "$readers" \
    --dialogs "$dialogs" --seed "$seed" -- "$simulated"
  diarize "$readers" "$simulated/audio" --reference="$simulated/ref.rttm"
done

if [ -n "$meetings" ]; then
  labels=("--reference=$meetings/ref.rttm" "--uem=$meetings/ref.uem")
  diarize meetings "$meetings" "${labels[@]}"
  diarize meetings_with_one_label "$meetings" "${labels[@]}" --num-speakers 1
fi
