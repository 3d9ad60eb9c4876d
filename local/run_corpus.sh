#!/usr/bin/env bash
about="Prepare a labelled corpus in EXP/corpus, then diarize it with run.sh and print the error
tables."
set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/../path.sh"

corpus="" exp="" reference_segments=false layout=own labels="" shared_speakers=false
options=(
  "corpus              the corpus's folder"
  "exp                 the experiment folder (default: from the recipe's conf)"
  "reference_segments  give the system the corpus's turn boundaries, without their labels"
  "layout              atc0, uwb_atcc, atco2 or own; the recipe's conf sets it"
  "labels              own: a file or folder of labels, if they are not beside the audio"
  "shared_speakers     own: a label is the same person in every recording"
  "...                 any option of the main run.sh, such as --nj, --stage or --method"
)
. "$SPKSEG_ROOT/utils/parse_options.sh"

if [ -z "$corpus" ] || [ -z "$exp" ]; then
  echo "run.sh: error: --corpus DIR and --exp DIR must be set; see --help" >&2
  exit 2
fi

"$SPKSEG_ROOT/local/prepare_corpus.py" ${labels:+"--labels=$labels"} \
  --shared-speakers "$shared_speakers" -- "$layout" "$corpus" "$exp/corpus"

data=$exp/corpus/audio
if $reference_segments; then
  data=$exp/corpus/truth
fi
exec "$SPKSEG_ROOT/run.sh" "--data=$data" "--reference=$exp/corpus/ref.rttm" "--exp=$exp" "${forwarded[@]}"
