# Templates on the public API alone, so there is nothing to compile.
stock_includes = include_directories('include')
