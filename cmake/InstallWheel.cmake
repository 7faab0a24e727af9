# What a wheel holds beside the Python source. tilegemm/_commands.py runs the tools.

set(tools tg-compile tg-run tg-sass)
set_target_properties(${tools} PROPERTIES INSTALL_RPATH "$ORIGIN/..")
install(TARGETS tilegemm tilegemm_replay ${tools}
  LIBRARY DESTINATION tilegemm RUNTIME DESTINATION tilegemm/_bin)

# The notices of what is linked into the library, where the system has them.
foreach(package libllvm22 libzstd-dev zlib1g-dev)
  install(FILES /usr/share/doc/${package}/copyright RENAME ${package}.txt
    DESTINATION ${SKBUILD_METADATA_DIR}/licenses OPTIONAL)
endforeach()
