tilegemm_unit_test(PlanTest AtomTest.cpp ConfigTest.cpp GpuTest.cpp LegalityTest.cpp
  LINK TileGemmPlan)
