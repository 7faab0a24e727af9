#!/usr/bin/env bash
# Builds the wheel in dist/, tagged with the oldest glibc that it runs on.
# shellcheck source=utils/setup.sh
source "$(dirname "$0")/setup.sh"

python_packages+=(auditwheel patchelf)
set_up
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

say "Building the wheel"
pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$work" .
rm -f dist/tilegemm-*.whl
auditwheel repair --only-plat --wheel-dir dist "$work"/*.whl 2>"$work/log" || fail "$(<"$work/log")"
ls dist/tilegemm-*.whl
