#!/usr/bin/env bash
# Install spkseg into $SPKSEG_VENV, unless that was done for the present setup.py.
set -euo pipefail

# An environment that the user names is theirs to manage.
if [ "$SPKSEG_VENV" != "$SPKSEG_ROOT/.venv" ] && [ -x "$SPKSEG_VENV/bin/python3" ]; then
  exit 0
fi
installed=$SPKSEG_VENV/installed-setup.py
if cmp -s "$SPKSEG_ROOT/setup.py" "$installed"; then
  exit 0
fi
if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
  echo "spkseg needs Python 3.11 or later as python3" >&2
  exit 1
fi
echo "Installing spkseg and its dependencies into $SPKSEG_VENV" >&2
python3 -m venv "$SPKSEG_VENV"
# An older wheel is better than a newer source package, which needs compilers and headers.
"$SPKSEG_VENV/bin/python3" -m pip install --quiet --prefer-binary --editable "${SPKSEG_ROOT}[test]" >&2
"$SPKSEG_VENV/bin/python3" -m compileall -q "$SPKSEG_ROOT/steps/libs" >&2
cp "$SPKSEG_ROOT/setup.py" "$installed"
