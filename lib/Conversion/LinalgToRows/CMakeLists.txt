tilegemm_mlir_library(TileGemmLinalgToRows
  Buffers.cpp
  EmitRows.cpp
  LinalgToRows.cpp
  Reductions.cpp
  RowFusion.cpp
  LINK TileGemmLinalgToTileGemm TileGemmSelect
)
