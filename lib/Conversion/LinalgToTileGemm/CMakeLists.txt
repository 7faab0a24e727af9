tilegemm_mlir_library(TileGemmLinalgToTileGemm
  Channels.cpp
  EmitGemm.cpp
  Factors.cpp
  Fusion.cpp
  IndexSpace.cpp
  LinalgToTileGemm.cpp
  Match.cpp
  Matrices.cpp
  MemRefGroups.cpp
  Overlap.cpp
  Rewrites.cpp
  Size.cpp
  TensorGroups.cpp
  Tracer.cpp
  ZeroPoints.cpp
  LINK TileGemmDialect
)
