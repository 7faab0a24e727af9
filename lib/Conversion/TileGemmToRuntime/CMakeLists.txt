tilegemm_mlir_library(TileGemmToRuntime
  BufferizeEntries.cpp
  ConvertEntriesToLLVM.cpp
  ConvertToRuntime.cpp
  EmitPtx.cpp
  ExportEntries.cpp
  Host.cpp
  PlanWorkspace.cpp
  Symbols.cpp
  LINK TileGemmToolkit TileGemmDialect
)
