executable('word-count', 'main.cpp', dependencies: [weir_dep, allocator], install: true, install_rpath: to_libraries)
