# shellcheck shell=bash
# Sets a recipe's variables from --config and the command line. Source it after path.sh and:
#
#   about="What the recipe does, for --help."
#   exp=exp/mine nj=1
#   options=("exp  where results go" "nj  number of jobs" "...  any setting of some step")
#
# An option whose default is a whole number, true or false takes only such values. Options that are
# not listed are errors. With a "..." line they go into `forwarded`, for a step to check.
# shellcheck disable=SC2034,SC2154 # the recipe sets and reads these variables
forwarded=()
assignments=$(
  defaults=()
  for _line in "${options[@]}"; do
    _name=${_line%% *}
    if [ "$_name" = ... ]; then defaults+=(""); else defaults+=("${!_name}"); fi
  done
  python3 "$SPKSEG_ROOT/utils/parse_options.py" "${BASH_SOURCE[1]}" "$about" "${#options[@]}" \
    "${options[@]}" "${defaults[@]}" "$@"
) || exit 2
eval "$assignments"
unset assignments

# wanted N TITLE: whether --stage and --stop-stage include stage N, which is then announced.
wanted() { ((stage <= $1 && $1 <= stop_stage)) && echo "Stage $1: $2" >&2; }
