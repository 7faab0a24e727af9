tilegemm_unit_test(SelectTest
  RowTilesTest.cpp SelectionTest.cpp SharedConfigsTest.cpp TuningTest.cpp
  LINK TileGemmSelect)
