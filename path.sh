# shellcheck shell=bash
# The environment of every recipe. It creates .venv on first use; set SPKSEG_VENV to use another.
SPKSEG_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export SPKSEG_ROOT
export SPKSEG_VENV=${SPKSEG_VENV:-$SPKSEG_ROOT/.venv}
"$SPKSEG_ROOT/utils/create_venv.sh" || exit 1
export PATH="$SPKSEG_VENV/bin:$SPKSEG_ROOT/steps:$SPKSEG_ROOT/utils:$PATH"
export PYTHONPATH="$SPKSEG_ROOT/steps/libs:$SPKSEG_ROOT/local"
export OPENBLAS_NUM_THREADS=1
# Before bash 4.4 (macOS has 3.2), `set -u` takes an empty array for an unset variable.
((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)) || set +u
