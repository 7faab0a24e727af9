tilegemm_library(TileGemmSass
  Analysis.cpp
  Disassemble.cpp
  Findings.cpp
  Instruction.cpp
  JsonReport.cpp
  Listing.cpp
  Loops.cpp
  Summary.cpp
  SvgReport.cpp
  TextReport.cpp
  Waits.cpp
  LINK TileGemmToolkit
)
