executable('rolling-count', 'main.cpp', dependencies: app_deps, install: true, install_rpath: to_libraries)
