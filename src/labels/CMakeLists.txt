file(GLOB sources CONFIGURE_DEPENDS *.cpp sets/*.cpp)
add_library(labeller_labels STATIC ${sources})
target_link_libraries(labeller_labels PUBLIC labeller_health)
