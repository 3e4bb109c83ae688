# The path by which an installed librdkafka is included.
configure_file(input: '../../src/rdkafka.h', output: 'rdkafka.h', command: ['cat', '@INPUT@'], capture: true)
