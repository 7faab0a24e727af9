tilegemm_unit_test(CAPITest CacheTest.cpp CallTest.cpp CompileTest.cpp CudaTest.cpp
  OverlapTest.cpp ProductTest.cpp
  LINK tilegemm FakeDriver)
# An RPATH goes before LD_LIBRARY_PATH, where a real driver may be.
target_link_options(CAPITest PRIVATE LINKER:--disable-new-dtags)
