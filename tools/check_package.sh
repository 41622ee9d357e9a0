#!/usr/bin/env bash
# Install ngjit into new environments, from a wheel and from git's HEAD, and use it outside the
# checkout. Usage: check_package.sh WHEEL PYTHON...
set -euo pipefail
wheel=$(realpath "$1")
shift
checkout=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$checkout/tools/use_installed.py" "$scratch"
cd "$scratch"

check() {
    local python=$1
    shift
    echo "== $python: pip install $*"
    "$python" -m venv --clear environment
    environment/bin/pip install --quiet --disable-pip-version-check "$@"
    rm -rf cache
    # With nothing on the PATH, there is no C compiler or linker to lean on.
    PATH= NGJIT_CACHE_DIR=cache environment/bin/python -I -W error use_installed.py
    NGJIT_CACHE_DIR=cache environment/bin/python -I -m ngjit
}

for python in "$@"; do
    check "$python" "$wheel"
    check "$python" "git+file://$checkout"
done
check "$1" "$wheel" "numpy==2.0.*"  # the oldest that pyproject.toml allows
echo "Every installation works."
