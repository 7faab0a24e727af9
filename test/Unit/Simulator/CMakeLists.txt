tilegemm_unit_test(SimulatorTest
  ApproximationTest.cpp
  AsyncCopyTest.cpp
  BadInputTest.cpp
  Harness.cpp
  HostTest.cpp
  InstructionTest.cpp
  MemoryTest.cpp
  Probes.cpp
  RecordingTest.cpp
  StatisticsTest.cpp
  SynchronisationTest.cpp
  TensorCoreTest.cpp
  LINK TileGemmSimulator)
set_source_files_properties(RecordingTest.cpp PROPERTIES
  COMPILE_DEFINITIONS RECORDING="${CMAKE_CURRENT_SOURCE_DIR}/Hopper.txt")

# Makes Hopper.txt, on an H100 or H200.
add_executable(RecordProbes Probes.cpp Record.cpp)
target_link_libraries(RecordProbes PRIVATE TileGemmRuntime)
set_target_properties(RecordProbes PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
