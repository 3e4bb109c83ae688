// One interface with no broker, or the plain code that it is held against. Prints µs of CPU a
// record. Usage: interfaces CASE weir|baseline SIZE PLACE

#include "interfaces.hpp"

#include <iostream>

int main(int argc, char** argv) try {
  using namespace weir::detail::bench;
  const std::vector<std::string> arguments{argv + 1, argv + argc};
  Cases cases = serde_cases();
  cases.merge(storage_cases());
  std::cout << cases.at(arguments.at(0))(
                   {arguments.at(1) == "baseline", std::stoll(arguments.at(2)), arguments.at(3)})
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
