tilegemm_library(TileGemmToolkit Toolkit.cpp)
