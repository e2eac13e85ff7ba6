add_library(labeller_kube STATIC api.cpp credentials.cpp event_poster.cpp exec_plugin.cpp kubeconfig.cpp node.cpp node_client.cpp
                                 proxy.cpp read_ahead.cpp resolver.cpp tls.cpp transport.cpp url.cpp watch.cpp watcher.cpp)
target_link_libraries(labeller_kube
  PUBLIC labeller_base Threads::Threads
  PRIVATE "${CPPREST_LIBRARY}" OpenSSL::SSL PkgConfig::event)
target_compile_definitions(labeller_kube PRIVATE LABELLER_VERSION="${PROJECT_VERSION}")
# Only cpprestsdk calls the function in resolver.cpp, so nothing else would take that file from the archive.
target_link_options(labeller_kube INTERFACE LINKER:--undefined=getaddrinfo)
