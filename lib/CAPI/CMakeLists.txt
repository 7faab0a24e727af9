tilegemm_mlir_library(TileGemmCAPI
  Check.cpp
  Configs.cpp
  Devices.cpp
  Programs.cpp
  LINK TileGemmCompiler TileGemmReference TileGemmSimulator
)
set_source_files_properties(Programs.cpp PROPERTIES
  COMPILE_DEFINITIONS TILEGEMM_VERSION="${PROJECT_VERSION}")

# The self-contained library. The static targets of Debian's MLIR would bring in
# its shared libraries, so the archives are named by path. lld takes from them
# only what is used, and in any order.
tilegemm_c_library(tilegemm TileGemmCAPI TileGemmRuntime)
target_sources(tilegemm PRIVATE OlderGlibc.cpp)
file(GLOB archives
  ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
target_link_libraries(tilegemm PRIVATE
  -Wl,--start-group ${archives} -Wl,--end-group -l:libz.a -l:libzstd.a)
target_link_options(tilegemm PRIVATE -fuse-ld=lld LINKER:--icf=all)
