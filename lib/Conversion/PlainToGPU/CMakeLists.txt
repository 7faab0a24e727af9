tilegemm_mlir_library(TileGemmPlainToGPU
  FoldConstants.cpp
  Gathers.cpp
  HostScalars.cpp
  Interpreter.cpp
  PlainKernel.cpp
  PlainToGPU.cpp
  PreparePlain.cpp
  Reshapes.cpp
  SimplifyInput.cpp
  SizeChecks.cpp
  Weights.cpp
  LINK TileGemmLinalgToRows
)
