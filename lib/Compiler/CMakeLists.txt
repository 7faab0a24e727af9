tilegemm_mlir_library(TileGemmSource Source.cpp)

tilegemm_mlir_library(TileGemmCompiler
  Callable.cpp
  Entries.cpp
  Header.cpp
  Jit.cpp
  Lower.cpp
  Object.cpp
  Program.cpp
  Ptx.cpp
  Workbench.cpp
  LINK TileGemmPipelines TileGemmRuntime TileGemmSass TileGemmSource
)

add_subdirectory(Reference)
