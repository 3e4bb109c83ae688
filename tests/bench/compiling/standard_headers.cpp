// What the compile times of the two programs beside this one are measured in.

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

int main() { return 0; }
