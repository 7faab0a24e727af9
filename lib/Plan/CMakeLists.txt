tilegemm_library(TileGemmPlan
  Atom.cpp
  Config.cpp
  Gpu.cpp
  InputType.cpp
  Legality.cpp
  Problem.cpp
  Spills.cpp
  TilePlan.cpp
  LINK TileGemmLayout TileGemmSupport
)
