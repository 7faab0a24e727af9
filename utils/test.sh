#!/usr/bin/env bash
# Sets up and builds, then runs every test that this machine can run.
# shellcheck source=utils/setup.sh
source "$(dirname "$0")/setup.sh"

python_packages+=("${framework_packages[@]}")
set_up
build all
PATH=$PATH:$(llvm_tools_dir) exec python utils/run_tests.py build
