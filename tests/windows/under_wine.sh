#!/usr/bin/env bash
# Runs the tests that matter most on Windows, with Windows's own Python and C runtime, under Wine.
# Arguments go to pytest, and leave the demo out. It needs Debian's wine, wine64 and
# gcc-mingw-w64-x86-64-win32, and micromamba.
set -euo pipefail
cd "$(dirname "$0")/../.."
unset RINGSCAN_REQUIRE_ALL_TESTS  # Some tests are of what only POSIX has.

venv=$(realpath "${VENV:-.venv}")
home=$venv/windows
for tool in wine x86_64-w64-mingw32-gcc micromamba; do
    command -v $tool >/dev/null || { echo "The tests under Wine need $tool." >&2; exit 1; }
done
# Wine's own C runtime hides what Microsoft's does to a file that is opened as text.
export WINEPREFIX=$home/prefix WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml="
export WINEPATH="Z:$home/python/Library/bin"
trap 'wineserver --kill || true' EXIT
# Debian's Wine does not reserve its fixed addresses. With random ones, the heap of a rare new process
# lands on them, and it fails to start with Windows's error 1359. Docker may forbid the remedy.
fixed_addresses=(setarch --addr-no-randomize)
"${fixed_addresses[@]}" true || fixed_addresses=()
# Through a pipe, since Python under Wine cannot use every kind of standard output.
under_wine() { "${fixed_addresses[@]}" wine "$@" </dev/null 2>&1 | cat; }

if [[ ! $home/.installed -nt requirements/dev.txt ]]; then
    echo "Making a Windows Python in $home."
    rm -rf "$home"
    micromamba create -q -y --platform win-64 -p "$home/python" -c conda-forge python=3.11
    # Wine 8 lacks this library, which wheels that are written in Rust ask for random numbers.
    x86_64-w64-mingw32-gcc -shared -o "$home/python/bcryptprimitives.dll" \
        tests/windows/process_prng.c -ladvapi32
    # A venv, as users have, since its python.exe is only a launcher.
    under_wine "$home/python/python.exe" -m venv --without-pip "Z:$home/venv"
    "$venv/bin/uv" pip install -q --python "$venv/bin/python" --python-version 3.11 \
        --python-platform x86_64-pc-windows-msvc --target "$home/venv/Lib/site-packages" \
        --constraint requirements/dev.txt -r requirements/run.txt \
        pytest pytest-timeout hypothesis greenlet openpyxl trustme
    touch "$home/.installed"
fi
packages=$home/venv/Lib/site-packages
cp -r "$("$venv/bin/python" -c '
from importlib.metadata import distribution
print(distribution("ringscan")._path)')" "$packages"
for folder in . acquisition analysis api drivers imaging simulators storage; do
    echo "Z:$PWD/$folder"
done >"$packages/ringscan.pth"

python=Z:$home/venv/Scripts/python.exe
printf '@"%s" "%s" %%*\r\n' "${python//\//\\}" "Z:$PWD/tests/windows/host_compiler.py" >"$home/cc.bat"
export CC=Z:$home/cc.bat PYTHONPYCACHEPREFIX=Z:$home/cache NUMBA_CACHE_DIR=Z:$home/cache
run() { under_wine "$python" "$@"; }
if (($# == 0)); then
    # Wine ignores a process's priority, so compiling beside a scan would make its readings late.
    run -c "from ringscan_imaging.jobs.warm_up import warm_up; warm_up()"
    rm -rf "$home/demo"
    run -m ringscan demo --small --data "Z:$home/demo"
fi
run -m pytest -q -p no:cacheprovider -p tests.windows.wake_ups \
    tests/{storage,windows,sonixdaq,cli/test_serve.py} "$@"
