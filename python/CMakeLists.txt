# The package's extension module. Without it the package works, but each call
# with PyTorch's tensors takes longer, so only a wheel insists on it.
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "Building a wheel needs Python's headers: install python3-dev.")
  endif()
  return()
endif()

add_library(tilegemm_replay MODULE Replay.cpp)
target_link_libraries(tilegemm_replay PRIVATE Python::Module)
target_compile_definitions(tilegemm_replay PRIVATE Py_LIMITED_API=0x030A0000)
# It needs nothing of the C++ library.
target_compile_options(tilegemm_replay PRIVATE -fno-threadsafe-statics)
target_link_options(tilegemm_replay PRIVATE LINKER:--as-needed)
set_target_properties(tilegemm_replay PROPERTIES
  OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so)
add_dependencies(tilegemm tilegemm_replay)
