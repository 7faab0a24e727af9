tilegemm_library(TileGemmInterval
  Interval.cpp
  Sampler.cpp
  Sum.cpp
  Trace.cpp
  LINK TileGemmSupport
)

tilegemm_mlir_library(TileGemmReference
  Array.cpp
  ArrayOps.cpp
  Check.cpp
  Comparison.cpp
  ControlOps.cpp
  Factors.cpp
  IndexedArray.cpp
  Indices.cpp
  Interpreter.cpp
  LinalgOps.cpp
  ScalarOps.cpp
  Sizes.cpp
  StructuredOp.cpp
  ViewOps.cpp
  Witnesses.cpp
  LINK TileGemmInterval
)
