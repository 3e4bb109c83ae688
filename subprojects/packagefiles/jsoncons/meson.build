project('jsoncons', license: 'BSL-1.0')

jsoncons_dep = declare_dependency(include_directories: include_directories('include', is_system: true))
