add_executable(tg-compile tg-compile.cpp)
target_link_libraries(tg-compile PRIVATE TileGemmToolCompilation)
set_target_properties(tg-compile PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
