stock_includes = include_directories('include')
# What needs no template is compiled once, into the library.
stock_sources = files('fluent_support.cpp', 'held_rows.cpp', 'own_time.cpp', 'placement_check.cpp')
