executable('page-stats', 'main.cpp', 'page_stats.cpp', dependencies: app_deps, install: true, install_rpath: to_libraries)
