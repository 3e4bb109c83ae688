# Only headers. It is always Weir's own copy, since fitted_jsoncons.hpp counts on its insides.
jsoncons = subproject('jsoncons', required: get_option('registry'))

optional_parts += {'registry': {
  'description': 'Schema Registry serdes',
  'sources': files(
    'client.cpp',
    'framer.cpp',
    'json_schema.cpp',
    'pattern.cpp',
    'protobuf_schema.cpp',
    'transport.cpp',
  ),
  'dependencies': [
    dependency('libcurl', required: get_option('registry'), disabler: true),
    dependency('libpcre2-8', required: get_option('registry'), disabler: true),
    jsoncons.found() ? jsoncons.get_variable('jsoncons_dep') : disabler(),
  ],
  'needs': ['avro'],
}}
