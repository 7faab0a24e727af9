tilegemm_library(TileGemmToolSupport CommandLine.cpp Files.cpp)
target_include_directories(TileGemmToolSupport INTERFACE .)

tilegemm_library(TileGemmToolCompilation Compilation.cpp
  LINK TileGemmToolSupport tilegemm)
