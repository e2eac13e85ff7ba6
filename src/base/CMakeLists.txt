add_library(labeller_base STATIC child.cpp file.cpp json.cpp log.cpp text.cpp time.cpp yaml.cpp)
target_include_directories(labeller_base PUBLIC "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/src")
# The shared spdlog would add 0.5 MiB of resident memory, for the little of it that log.cpp uses.
target_link_libraries(labeller_base
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json tl::expected
  PRIVATE spdlog::spdlog_header_only PkgConfig::yaml)
