# libFuzzer targets, which need Clang. As tests, they make a short pass from a fixed seed; `run_fuzzers` runs each
# for as long as the environment's FUZZ_SECONDS says.
add_custom_target(run_fuzzers)

# Tracing every comparison guides a fuzzer through a parser, but makes loops over elements several times slower.
set(edges_only -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp,stack-depth)
foreach(library IN ITEMS restride restride_baseline restride_avx2 restride_avx512)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE ${edges_only})
  endif()
endforeach()

# The remaining arguments are libFuzzer's options.
function(restride_add_fuzzer name runs)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_include_directories(${name}_fuzzer PRIVATE ../cpp ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${name}_fuzzer PRIVATE ${edges_only} -Wall -Wextra)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${name}_fuzzer PRIVATE restride::restride)
  set(command ${name}_fuzzer -len_control=0 -timeout=120 ${ARGN})
  add_test(NAME ${name}_fuzzer COMMAND ${command} -seed=1 -runs=${runs} -verbosity=0)
  add_custom_target(run_${name}_fuzzer COMMAND mkdir -p ${name}_corpus USES_TERMINAL
                    COMMAND ${command} -max_total_time=$$FUZZ_SECONDS -print_final_stats=1 ${name}_corpus)
  add_dependencies(run_fuzzers run_${name}_fuzzer)
endfunction()

restride_add_fuzzer(pattern 15000 -max_len=200 -dict=${CMAKE_CURRENT_SOURCE_DIR}/pattern.dict)
restride_add_fuzzer(json 10000 -max_len=400)
restride_add_fuzzer(dlpack 10000 -max_len=400)
restride_add_fuzzer(plan 2000 -max_len=400)
