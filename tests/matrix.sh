#!/usr/bin/env bash
# Runs the language tests on other versions and hosts. It needs micromamba, on x86-64 Linux.
#
#   tests/matrix.sh [CELL...] [ARGUMENT FOR PYTEST...]
#
#   oldest      the oldest Python, with the lowest declared version of every dependency
#   newest      the newest Python, with the highest declared versions
#   no-avx512   the same, with NumPy's loops for AVX-512 turned off
#   arm         AArch64 under qemu
#   3.N         that Python, with the highest versions that it can have; runs only when named
#
# Environments are kept in $MATRIX_DIR, and made again when this file or pyproject.toml changes.
set -euo pipefail
cd "$(dirname "$0")/.."

OLDEST=3.11 NEWEST=3.15 ARM=3.14
root=$(realpath -m "${MATRIX_DIR:-.matrix}")
stamp=$(cat pyproject.toml tests/matrix.sh | cksum)

create() { micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"; }

# prepare NAME PYTHON RESOLUTION [CONDA'S OPTION...]: leaves $root/NAME/bin/run, which is its Python.
prepare() {
    local prefix=$root/$1 python=$2 resolution=$3 emulator=
    [[ -f $prefix/stamp && $(<"$prefix/stamp") == "$stamp" ]] && return
    [[ -d $root/tools ]] || create "$root/tools" uv qemu-execve-aarch64
    rm -rf "$prefix"
    create "$prefix" "python=$python" "${@:4}"
    if [[ $1 == arm ]]; then
        # With this for its name, the emulated Python starts its children under qemu too.
        emulator="'$root/tools/bin/qemu-execve-aarch64' -cpu neoverse-n1 -0 '$prefix/bin/run'"
        emulator+=" -L '$prefix/aarch64-conda-linux-gnu/sysroot' -E LD_LIBRARY_PATH='$prefix/lib'"
    fi
    printf '#!/bin/sh\nexec %s "%s" "$@"\n' "$emulator" "$prefix/bin/python" >"$prefix/bin/run"
    chmod +x "$prefix/bin/run"
    local install=("$root/tools/bin/uv" pip install --quiet --python "$prefix/bin/run")
    "${install[@]}" --resolution "$resolution" --requirements pyproject.toml
    "${install[@]}" hypothesis pytest pytest-xdist scipy
    echo "$stamp" >"$prefix/stamp"
}

# check NAME [TEST...]: `testpaths` holds only where the arguments name no tests.
check() {
    local python=$root/$1/bin/run tests="tests/language tests/test_semantics.py tests/test_faults.py"
    "$python" -c 'import numpy, platform as p; print(p.machine(), p.python_version(), numpy.__version__)'
    PYTHONPATH=$PWD/src "$python" -m pytest -q -n auto --maxprocesses 8 --dist worksteal \
        -o "testpaths=$tests ${*:2}" "${arguments[@]}" || failed+=("$cell")
}

cells=() failed=()
while [[ ${1-} =~ ^(oldest|newest|no-avx512|arm|3\.[0-9]+)$ ]]; do cells+=("$1") && shift; done
((${#cells[@]})) || cells=(oldest newest no-avx512 arm)
arguments=("$@")
# These use the dependencies that the language tests do not: the commands, the pages, the cache.
dependents="tests/reports tests/runtime/test_cache.py"

for cell in "${cells[@]}"; do
    echo "== $cell"
    case $cell in
    oldest) prepare oldest $OLDEST lowest-direct; check oldest "$dependents" ;;
    newest) prepare newest $NEWEST highest; check newest "$dependents" ;;
    no-avx512)
        prepare newest $NEWEST highest
        NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR" check newest ;;
    arm)
        prepare arm $ARM highest --platform linux-aarch64 sysroot_linux-aarch64=2.34 libstdcxx
        check arm ;;
    *) prepare "$cell" "$cell" highest; check "$cell" ;;
    esac
done
((${#failed[@]} == 0)) || { echo "failed: ${failed[*]}" >&2; exit 1; }
