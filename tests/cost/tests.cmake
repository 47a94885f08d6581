add_library(allocation_probe MODULE cost_probe/allocations.cpp)
add_dependencies(cost_test allocation_probe)
target_compile_definitions(cost_test PRIVATE PENSTOCK_PROBE="$<TARGET_FILE:allocation_probe>")
