# Also a project of its own, on an installed Tenon:
#   cmake -S examples -B out -DCMAKE_PREFIX_PATH=PREFIX && cmake --build out

if(NOT TARGET Tenon::tenon)
  cmake_minimum_required(VERSION 4.4)
  project(TenonExamples LANGUAGES CXX)
  find_package(Tenon 0.1 REQUIRED)
  find_package(TenonPlugin REQUIRED)
endif()

foreach(program run_model classify)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE Tenon::tenon)
endforeach()
add_subdirectory(plugins)

if(mnn IN_LIST TENON_HOSTS)
  add_executable(mnn_model mnn/mnn_model.cpp)
  target_link_libraries(mnn_model PRIVATE tenon_mnn_headers ${CMAKE_DL_LIBS})
  add_test(NAME mnn_example COMMAND mnn_model $<TARGET_FILE:example_ops_mnn> example.mnn)
endif()
