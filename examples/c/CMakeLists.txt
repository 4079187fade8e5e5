# A project in C alone, on an installed Tenon:
#   cmake -S examples/c -B out -DCMAKE_PREFIX_PATH=PREFIX && cmake --build out

cmake_minimum_required(VERSION 4.4)
project(TenonExampleInC LANGUAGES C)
find_package(Tenon 0.1 REQUIRED)

add_executable(run_model run_model.c)
target_compile_features(run_model PRIVATE c_std_23)
target_link_libraries(run_model PRIVATE Tenon::tenon)
