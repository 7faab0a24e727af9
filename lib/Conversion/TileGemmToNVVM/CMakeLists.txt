tilegemm_mlir_library(TileGemmToNVVM
  Addressing.cpp
  ExchangeOps.cpp
  Float8.cpp
  FragmentOps.cpp
  GlobalOps.cpp
  MissingMath.cpp
  MmaOps.cpp
  RingOps.cpp
  SharedOps.cpp
  SyncOps.cpp
  ThreadBuilder.cpp
  TileGemmToNVVM.cpp
  TileLowering.cpp
  TmaOps.cpp
  Wgmma.cpp
  LINK TileGemmDialect
)
