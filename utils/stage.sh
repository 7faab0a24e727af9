#!/usr/bin/env bash
# utils/stage.sh DIR: gathers what a machine with CUDA and no MLIR needs to run
# the tools, the Python package, the tests and the benchmarks. That machine
# needs glibc 2.36, NumPy, ml_dtypes, PyTorch, pytest and pytest-xdist.
(($# == 1)) || {
  echo "usage: $0 DIR" >&2
  exit 1
}
stage=$(realpath -m -- "$1")
# shellcheck source=utils/setup.sh
source "$(dirname "$0")/setup.sh"

max_megabytes=48
tools=(tg-compile tg-run tg-sass)

if [[ -n $(ls -A "$stage" 2>/dev/null) && ! -f $stage/binaries.tar.gz ]]; then
  fail "$stage is not empty, and is not a folder that was staged before"
fi
set_up
build tilegemm tilegemm_runtime "${tools[@]}"

say "Staging in $stage"
mkdir -p "$(dirname "$stage")"
work=$(mktemp -d "$stage.XXXXXX")
trap 'rm -rf "$work"' EXIT
files=$work/files binaries=$work/binaries
mkdir -p "$files"/{python,utils} "$binaries"/{bin,lib,tilegemm}

cp -r python/{tilegemm,benchmarks,*.dist-info} docs examples conftest.py pyproject.toml README.md "$files"
cp -r python/tests "$files/python"
cp utils/run_tests.py "$files/utils"
cp utils/run_staged_tests.sh "$files/run-tests.sh"
python utils/stage_tests.py build "$files"
find "$files" -name __pycache__ -prune -exec rm -r {} +

strip -o "$binaries/tilegemm/libtilegemm.so" build/lib/libtilegemm.so
strip -o "$binaries/tilegemm/libtilegemm_replay.so" build/lib/libtilegemm_replay.so
ln -s ../tilegemm/libtilegemm.so "$binaries/lib"
for tool in "${tools[@]}"; do
  strip -o "$binaries/bin/$tool" "build/bin/$tool"
done
# The C example, built as a user would: it needs the runtime and a GPU.
strip -o "$binaries/lib/libtilegemm_runtime.so" build/lib/libtilegemm_runtime.so
build/bin/tg-compile examples/c-program/linear.mlir --emit=object -o "$work/linear.o"
build/bin/tg-compile examples/c-program/linear.mlir --emit=header -o "$work/linear.h"
"${CC:-clang-22}" examples/c-program/main.c "$work/linear.o" -I"$work" -Iinclude \
  -o "$binaries/bin/c-program" -L"$binaries/lib" -ltilegemm_runtime -Wl,-rpath,"\$ORIGIN/../lib"
llvm=$(llvm_tools_dir)
cp -L "$llvm"/{FileCheck,count,not,split-file} "$binaries/bin"
# Debian links those four to z3, which few machines have.
ldd "$llvm/FileCheck" | awk '/libz3/ { print $3 }' | xargs -r cp -Lt "$binaries/lib"
cp -rL "$llvm/../utils/lit/lit" "$binaries/lib"
cat >"$binaries/bin/lit" <<'END'
#!/bin/sh
PYTHONPATH=$(dirname "$0")/../lib:$PYTHONPATH exec python3 -c 'from lit.main import main; main()' "$@"
END
chmod +x "$binaries/bin/lit"
if ldd "$binaries"/bin/tg-* | grep -E 'libMLIR|libLLVM|not found'; then
  fail "a staged tool needs a library that is not staged"
fi
tar -C "$binaries" --exclude=__pycache__ -cf - bin lib tilegemm | gzip -2 >"$files/binaries.tar.gz"

megabytes=$(du -s --apparent-size --block-size=MB "$files" | tr -dc '0-9\t' | cut -f 1)
((megabytes < max_megabytes)) || fail "the folder would take $megabytes MB; the limit is $max_megabytes"
rm -rf "$stage"
mv "$files" "$stage"
cat <<END
Staged $megabytes MB. With the folder at DIR on the other machine:
  all tests:   bash DIR/run-tests.sh
  other uses:  tar -xzf DIR/binaries.tar.gz -C DIR; export PYTHONPATH=DIR PATH=DIR/bin:\$PATH
END
