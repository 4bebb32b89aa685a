#!/usr/bin/env bash
# Runs the harness's tests and a part of the suite on Windows' own Python and wheels, under Wine.
# Arguments go to pytest in their place. It needs wine and micromamba on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

for program in wine micromamba; do
    command -v $program >/dev/null || { echo "$program is not on PATH"; exit 2; }
done
cache=${WINE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/onnx-conformance-wine}
export WINEPREFIX=$cache/prefix WINEDEBUG=-all
# Microsoft's C and C++ runtimes in place of Wine's, in which onnxruntime's log crashes; no
# debugger that waits after a crash; and no offer to download Mono or Gecko.
export WINEDLLOVERRIDES='ucrtbase,msvcp140,msvcp140_1=n,b;winedbg.exe,mscoree,mshtml=d'
export ORT_DISABLE_TELEMETRY=1 POLYGRAPHY_AUTOINSTALL_DEPS=0
python=$cache/venv/Scripts/python.exe

# Under Wine, Python does not start with its output in a file.
wine() { : | command wine "$@" 2>&1 | cat; }

if [ ! -e "$python" ]; then
    mkdir -p "$cache"
    micromamba create -y -q -p "$cache/python" --platform=win-64 -c conda-forge python=3.11
    rm -rf "$cache/python/lib"  # pip for Linux, under a name that Windows takes for Lib.
    wineboot -i
    wine winecfg -v win10
    wine "$cache/python/python.exe" -m venv "Z:$cache/venv"
fi
if ! { pwd; cat pyproject.toml scripts/test_windows.sh; } | cmp -s - "$cache/installed"; then
    # pip for Linux is many times faster. It reads environment markers as on Linux, so colorama,
    # which pytest needs on Windows, is named.
    packages=$cache/venv/Lib/site-packages
    rm -rf "$packages"
    "${PYTHON:-python3}" -m pip install -q --target "$packages" --platform=win_amd64 \
        --python-version=3.11 --only-binary=:all: '.[optimizers]' \
        colorama huggingface_hub pip setuptools
    rm -r "$packages"/onnx_conformance*
    wine "$python" -m pip --isolated install -q --no-index --no-deps --no-build-isolation \
        --no-warn-script-location --editable .
    { pwd; cat pyproject.toml scripts/test_windows.sh; } >"$cache/installed"
fi

export WINEPATH=Z:$cache/venv/Scripts
if [ $# -gt 0 ]; then
    wine "$python" -m pytest "$@"
    exit
fi
status=0
wine "$python" -m pytest -q -rs -n 2 --dist=worksteal tests || status=$?
wine "$python" -m onnx_conformance test -q -n 2 -k 'fuse_gemm or fold_constants' || status=$?
exit $status
