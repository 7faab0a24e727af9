# What `cmake --install` copies. Nothing in it depends on where it is put.

include(CMakePackageConfigHelpers)

set(linked_to_libraries ${TILEGEMM_PUBLIC_TARGETS})
list(REMOVE_ITEM linked_to_libraries tilegemm tilegemm_runtime)
set_target_properties(${linked_to_libraries} PROPERTIES
  INSTALL_RPATH "$ORIGIN/../lib" INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS ${TILEGEMM_PUBLIC_TARGETS}
  EXPORT TileGemmTargets INCLUDES DESTINATION include
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)

set(public_headers
  CAPI/Check.h
  CAPI/Mlir.h
  CAPI/TileGemm.h
  Conversion/ForeignToLinalg/Passes.h
  Conversion/LinalgToRows/Passes.h
  Conversion/LinalgToTileGemm/Passes.h
  Conversion/PlainToGPU/Passes.h
  Conversion/TileGemmToNVVM/Passes.h
  Conversion/TileGemmToRuntime/Passes.h
  Dialect/Effects.h
  Dialect/TileGemm.h
  Dialect/Utils.h
  Pipelines/Pipelines.h
  Runtime/Runtime.h
  TransformOps/TransformOps.h
  Transforms/Passes.h
)
# The dialect's attributes and types hold these by value.
set(supporting_headers
  Plan/Atom.h
  Plan/Config.h
  Plan/Gpu.h
  Plan/InputType.h
  Plan/Problem.h
  Layout/Layout.h
  Layout/SharedTile.h
  Support/Status.h
)
foreach(header ${public_headers} ${supporting_headers})
  get_filename_component(folder ${header} DIRECTORY)
  install(FILES include/tilegemm/${header} DESTINATION include/tilegemm/${folder})
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/tilegemm DESTINATION include
  FILES_MATCHING PATTERN *.h.inc PATTERN CMakeFiles EXCLUDE)
install(DIRECTORY include/tilegemm DESTINATION include FILES_MATCHING PATTERN *.td)
install(FILES LICENSE DESTINATION share/doc/tilegemm)

set(package lib/cmake/TileGemm)
install(EXPORT TileGemmTargets NAMESPACE TileGemm:: DESTINATION ${package})
write_basic_package_version_file(TileGemmConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES cmake/TileGemmConfig.cmake cmake/TileGemmMLIR.cmake
  ${PROJECT_BINARY_DIR}/TileGemmConfigVersion.cmake DESTINATION ${package})
