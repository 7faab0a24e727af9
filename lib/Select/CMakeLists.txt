tilegemm_library(TileGemmSelect
  Candidates.cpp
  Cost.cpp
  CostTable.cpp
  Resources.cpp
  RowTiles.cpp
  Selection.cpp
  Shape.cpp
  SharedConfigs.cpp
  Traffic.cpp
  Tuning.cpp
  LINK TileGemmPlan
)
