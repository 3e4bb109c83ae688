# librdkafka allocates for every record, on one thread, and frees on another. The library itself
# leaves the choice of allocator to its users.
allocator = dependency('libtcmalloc_minimal', required: get_option('tcmalloc'))
if allocator.found()
  allocator = declare_dependency(sources: files('lazy_calloc.cpp'), dependencies: allocator)
endif
to_libraries = '$ORIGIN/..' / get_option('libdir')
app_deps = [weir_parts['http'], allocator]

subdir('http-lookup')
subdir('page-stats')
subdir('rolling-count')
subdir('trade-bars')
subdir('weir')
subdir('word-count')
