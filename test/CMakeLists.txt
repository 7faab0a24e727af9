add_subdirectory(Unit)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

# Rewrites the pages that test/Docs/generated.test checks.
add_custom_target(update-docs
  COMMAND ${CMAKE_COMMAND} -E env
    "PATH=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}:${LLVM_TOOLS_BINARY_DIR}:$ENV{PATH}"
    python3 ${PROJECT_SOURCE_DIR}/utils/update_docs.py
  DEPENDS tg-compile tg-opt tg-run
  VERBATIM)
