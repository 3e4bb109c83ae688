executable(
  'http-lookup',
  'http_client.cpp',
  'lookup_url.cpp',
  'main.cpp',
  dependencies: [app_deps, dependency('libcurl', required: false, disabler: true)],
  install: true,
  install_rpath: to_libraries,
)
