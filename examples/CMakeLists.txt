add_executable(run_model run_model.cpp)
target_link_libraries(run_model PRIVATE Tenon::tenon)
add_subdirectory(plugins)

if(mnn IN_LIST TENON_HOSTS)
  add_executable(mnn_model mnn/mnn_model.cpp)
  target_link_libraries(mnn_model PRIVATE tenon_mnn_headers ${CMAKE_DL_LIBS})
  add_test(NAME mnn_example COMMAND mnn_model $<TARGET_FILE:example_ops_mnn> example.mnn)
endif()
