# shellcheck shell=bash
# After `start_steps EXP`, `step PROGRAM ARGUMENT...` runs a Python program of steps/ as if by
# itself, but in one process with the others: they then load numba and decode the audio only once.
# That process keeps the folder and the environment that the recipe had at its start.

start_steps() {
  local pipes
  pipes=$(mktemp -d) && mkfifo "$pipes/requests" "$pipes/replies"
  python3 "$SPKSEG_ROOT/utils/serve_steps.py" "$1" 7<"$pipes/requests" 8>"$pipes/replies" &
  step_server=$!
  exec 7>"$pipes/requests" 8<"$pipes/replies"
  rm -r -- "$pipes"
}

step() {
  local status
  step_runs=true
  printf '%s\0' "$#" "$@" >&7
  read -r status <&8 || { echo "error: $1 was killed" >&2 && status=1; }
  step_runs=false
  return "$status"
}

# For the recipe's EXIT trap. A step that is still running cleans up first.
stop_steps() {
  [ -n "${step_server:-}" ] || return 0
  exec 7>&-
  # It has usually had the recipe's signal too, and a second one would break into its cleaning.
  ! ${step_runs:-false} || read -r -t 2 _ <&8 || kill "$step_server" 2>/dev/null || true
  wait "$step_server" || true
}
