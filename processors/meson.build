stock_includes = include_directories('include')
# What needs no template is compiled once, into the library.
stock_sources = files(
  'custom_windows.cpp',
  'fluent_support.cpp',
  'held_rows.cpp',
  'own_stores.cpp',
  'own_time.cpp',
  'placement_check.cpp',
  'time_queue.cpp',
  'window_closing.cpp',
)
