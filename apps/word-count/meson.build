executable('word-count', 'main.cpp', dependencies: app_deps)
