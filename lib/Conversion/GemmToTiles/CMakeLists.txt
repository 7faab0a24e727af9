tilegemm_mlir_library(TileGemmGemmToTiles
  Epilogue.cpp
  Groups.cpp
  KLoop.cpp
  PadKernel.cpp
  ProductKernel.cpp
  Prologue.cpp
  ReduceKernel.cpp
  RowKernel.cpp
  SideInput.cpp
  Sink.cpp
  Tile.cpp
  TileGrid.cpp
  TileProduct.cpp
  TileRows.cpp
  TileScheduler.cpp
  LINK TileGemmDialect TileGemmSelect
)
