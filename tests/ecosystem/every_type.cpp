// Takes bytes in hexadecimal, and an Avro schema unless they are Protobuf. Prints their value as
// JSON, and then the bytes that it makes of that JSON.

#include <iostream>

#include "every_type.pb.h"
#include "weir/avro.hpp"
#include "weir/protobuf.hpp"

namespace {

using namespace weir;
using Nanos = std::chrono::nanoseconds;
using NanoTime = std::chrono::sys_time<Nanos>;

struct Plain {
  bool flag = false;
  int small = 0;
  std::int64_t large = 0;
  float single = 0;
  double real = 0;
  avro::Bytes raw, period;
  std::string text, symbol;
  std::vector<int> list;
  std::map<std::string, std::int64_t> map;
  std::optional<std::string> maybe;
  Decimal decimal, big;
  Uuid id;
  static auto fields() {
    return weir::fields("flag", &Plain::flag, "small", &Plain::small, "large", &Plain::large,
                        "single", &Plain::single, "real", &Plain::real, "raw", &Plain::raw, "text",
                        &Plain::text, "symbol", &Plain::symbol, "list", &Plain::list, "map",
                        &Plain::map, "maybe", &Plain::maybe, "decimal", &Plain::decimal, "big",
                        &Plain::big, "id", &Plain::id, "period", &Plain::period);
  }
};

/// Each is in another unit than its schema's, but for the nanoseconds.
struct Every : Plain {
  std::chrono::sys_days date;
  Nanos time_ms{0}, time_us{0};
  NanoTime at_ms, at_us, at_ns, local_ms, local_us, local_ns;
  static auto fields() {
    return std::tuple_cat(
        Plain::fields(),
        weir::fields("date", &Every::date, "time_ms", &Every::time_ms, "time_us", &Every::time_us,
                     "at_ms", &Every::at_ms, "at_us", &Every::at_us, "at_ns", &Every::at_ns,
                     "local_ms", &Every::local_ms, "local_us", &Every::local_us, "local_ns",
                     &Every::local_ns));
  }
};

template <class T>
void go_round(const std::string& hex, const Serde<T>& format, const Serde<T>& json) {
  const Serde bytes{serde::bytes};
  const std::string text = json.to_text(format.from_bytes(bytes.to_bytes(serde::bytes.parse(hex))));
  T again{};
  if constexpr (std::same_as<T, Every>) {
    again = json.from_bytes(text);
  } else {
    again = serde::protobuf<T>().parse(text);
  }
  std::cout << text << '\n' << bytes.to_text(bytes.from_bytes(format.to_bytes(again))) << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2) {
    go_round<Every>(argv[1], serde::avro<Every>(argv[2]), serde::json<Every>());
  } else {
    go_round<every::Type>(argv[1], serde::protobuf<every::Type>(), serde::protobuf<every::Type>());
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
