// Reads lines of `WRITER<TAB>READER<TAB>HEX`. For each it decodes the datum into the reader's
// schema, and prints `HEX<TAB>JSON` of that, or `error<TAB>MESSAGE`.

#include <iostream>
#include <sstream>

#include "weir/avro.hpp"

int main() try {
  using namespace weir;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream parts{line};
    const auto next = [&] {
      std::string part;
      std::getline(parts, part, '\t');
      return part;
    };
    try {
      const avro::Schema writer{next()};
      const auto reader = serde::avro(next());
      std::string bytes;
      serde::bytes.encode(serde::bytes.parse(next()), bytes);
      const avro::Value value = reader.schema.decode(bytes, writer);
      bytes.clear();
      reader.encode(value, bytes);
      std::cout << Serde{serde::bytes}.to_text(Serde{serde::bytes}.from_bytes(bytes)) << '\t'
                << reader.print(value) << '\n';
    } catch (const Error& error) {
      std::cout << "error\t" << error.what() << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
