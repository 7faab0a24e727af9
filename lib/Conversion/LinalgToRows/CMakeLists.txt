tilegemm_mlir_library(TileGemmLinalgToRows
  Buffers.cpp
  EmitRows.cpp
  Extension.cpp
  JoinRows.cpp
  LinalgToRows.cpp
  Producer.cpp
  Reductions.cpp
  RowFusion.cpp
  RowsAsMatrices.cpp
  LINK TileGemmLinalgToTileGemm TileGemmSelect
)
