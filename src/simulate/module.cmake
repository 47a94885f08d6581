target_link_libraries(penstock_simulate PRIVATE Boost::headers)
