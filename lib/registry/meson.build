optional_parts += {'registry': {
  'description': 'Schema Registry serdes',
  'sources': files('client.cpp', 'framer.cpp', 'json_schema.cpp', 'protobuf_schema.cpp', 'transport.cpp'),
  'dependencies': [
    dependency('libcurl', required: get_option('registry'), disabler: true),
    dependency('nlohmann_json', required: get_option('registry'), disabler: true),
    # It has no pkg-config file.
    cxx.has_header('valijson/validator.hpp', required: get_option('registry')) ? [] : disabler(),
  ],
  'needs': ['avro'],
}}
