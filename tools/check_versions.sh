#!/usr/bin/env bash
# Run the tests with the oldest and the newest Python, NumPy and llvmlite that pyproject.toml allows.
# Usage: check_versions.sh FOLDER PYTEST_ARGUMENT...   The folder keeps what micromamba and pip fetch.
set -euo pipefail
mkdir -p "$1"
folder=$(realpath "$1")
arguments=("${@:2}")
cd "$(dirname "$0")/.."

check() {
    local version=$1 python=$folder/$1/bin/python
    shift
    test -x "$python" || micromamba create --yes --quiet --override-channels --channel conda-forge \
        --prefix "$folder/$version" "python=$version" pip
    "$python" -m pip install --quiet --upgrade --editable ".[dev]" "$@"
    "$python" -m ngjit
    "$python" -m pytest "${arguments[@]}"
}

check 3.11 "numpy==2.0.*" "llvmlite==0.48.*"
check 3.14 numpy llvmlite
