#!/usr/bin/env bash
# Run tests with an arm64 Python and arm64 wheels under QEMU, on x86-64 Debian 12.
# Usage: check_arm64.sh FOLDER PYTEST_ARGUMENT...   The folder keeps what is fetched.
set -euo pipefail
mkdir -p "$1"
folder=$(realpath "$1")
shift
cd "$(dirname "$0")/.."
tools=$folder/tools
arm64=$folder/arm64

if ! cmp --quiet pyproject.toml "$folder/installed"; then
    rm -rf "$tools" "$arm64"
    create=(micromamba create --yes --quiet --override-channels --channel conda-forge)
    "${create[@]}" --prefix "$tools" python=3.11 pip \
        gcc_impl_linux-aarch64 "sysroot_linux-aarch64>=2.28"
    # conda-forge's QEMU aborts when a forked child starts a thread. This needs no root either.
    (cd "$tools" && apt-get download qemu-user-static && dpkg --extract qemu-user-static_*.deb qemu)
    "${create[@]}" --prefix "$arm64" --platform linux-aarch64 python=3.11
    "$tools/bin/python" -m pip install --quiet --upgrade --only-binary :all: \
        --target "$arm64/lib/python3.11/site-packages" --platform=manylinux{2014,_2_{17..28}}_aarch64 \
        ".[bfloat16]" cloudpickle hypothesis joblib mpmath pytest pytest-xdist scipy
    rm -r "$arm64/lib/python3.11/site-packages/ngjit"  # the checkout's is the one to test
    cp pyproject.toml "$folder/installed"
fi

# This script is also `sys.executable`, so that tests can start interpreters. The CPU is Graviton 2's.
# With GLib's own allocator, QEMU can deadlock in a child that is forked just as a thread ends.
cat > "$arm64/bin/emulated-python" <<END
#!/bin/sh
export G_SLICE=always-malloc
exec "$tools/qemu/usr/bin/qemu-aarch64-static" -cpu neoverse-n1 -L "$tools/aarch64-conda-linux-gnu/sysroot" \\
    -0 "\$0" "$arm64/bin/python3.11" "\$@"
END
chmod +x "$arm64/bin/emulated-python"
# In a forked child, QEMU 7.2 can flush its translations while another thread is running them.
export FUZZ_START_METHOD=spawn
CC=$tools/bin/aarch64-conda-linux-gnu-gcc exec "$arm64/bin/emulated-python" -m pytest "$@"
