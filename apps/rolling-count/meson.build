executable('rolling-count', 'main.cpp', dependencies: app_deps, install: true)
