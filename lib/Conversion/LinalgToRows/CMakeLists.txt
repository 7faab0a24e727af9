tilegemm_mlir_library(TileGemmLinalgToRows
  Buffers.cpp
  EmitRows.cpp
  ExtendEpilogues.cpp
  Extension.cpp
  LinalgToRows.cpp
  Reductions.cpp
  RowFusion.cpp
  LINK TileGemmLinalgToTileGemm TileGemmSelect
)
