tilegemm_mlir_library(TileGemmToRuntime
  Arguments.cpp
  BufferizeEntries.cpp
  ConvertEntriesToLLVM.cpp
  ConvertToRuntime.cpp
  Destructor.cpp
  EmitPtx.cpp
  ExpandHostScalars.cpp
  ExportEntries.cpp
  Host.cpp
  Lifetimes.cpp
  OverlapCheck.cpp
  PlanWorkspace.cpp
  Streams.cpp
  Symbols.cpp
  TensorCopies.cpp
  LINK TileGemmDialect TileGemmToNVVM TileGemmToolkit
)
