tilegemm_library(TileGemmConfig
  Atom.cpp
  Candidates.cpp
  Config.cpp
  Cost.cpp
  Gpu.cpp
  Legality.cpp
  Problem.cpp
  Resources.cpp
  Selection.cpp
  TilePlan.cpp
  Tuning.cpp
  LINK TileGemmLayout
)
