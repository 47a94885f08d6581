target_compile_definitions(penstock_daemon PRIVATE PENSTOCK_VERSION="${PROJECT_VERSION}")
