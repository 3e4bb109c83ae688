#include <google/protobuf/wrappers.pb.h>

#include <cstddef>
#include <limits>
#include <map>

#include "support.hpp"
#include "weir/protobuf.hpp"

namespace weir::api_test {
namespace {

using google::protobuf::StringValue;

/// The value's bytes in hex, once they have been seen to read back as the value.
template <class S>
std::string wire(const S& given, const typename S::Value& value) {
  const Serde serde{given};
  const Bytes bytes = serde.to_bytes(value);
  const bool reads_back = serde.from_bytes(bytes) == value;
  CHECK(reads_back);
  return hex(bytes);
}

template <class S>
bool refuses(const S& serde, std::optional<std::string_view> bytes) {
  try {
    std::ignore = Serde{serde}.from_bytes(bytes);
  } catch (const SerdeError&) {
    return true;
  }
  return false;
}

/// Notes what it is told, and marks what it writes with a header.
struct Observer {
  using Value = std::string;

  void encode(const std::string& value, std::string& out, const SerdeContext& context) const {
    note("encode", context);
    if (!context.is_key && context.headers != nullptr) context.headers->push_back({"schema", "7"});
    out += value;
  }
  void decode(std::string_view bytes, std::string& value, const SerdeContext& context) const {
    note("decode", context);
    value = bytes;
  }
  void note(const std::string& call, const SerdeContext& context) const {
    calls->push_back(call + " " + std::string{context.topic} +
                     (context.is_key ? " key" : " value"));
  }

  Lines* calls;
};

TEST_SUITE_BEGIN("serdes");

TEST_CASE("integers are big-endian two's complement, as in Java") {
  CHECK(wire(serde::int16, 258) == "0102");
  CHECK(wire(serde::int16, -2) == "fffe");
  CHECK(wire(serde::int32, 0x01020304) == "01020304");
  CHECK(wire(serde::int32, std::numeric_limits<std::int32_t>::min()) == "80000000");
  CHECK(wire(serde::int64, 0x0102030405060708) == "0102030405060708");
  CHECK(wire(serde::int64, -1) == "ffffffffffffffff");
}

TEST_CASE("floats are big-endian IEEE 754, as in Java") {
  CHECK(wire(serde::float32, 1.5F) == "3fc00000");
  CHECK(wire(serde::float32, -0.0F) == "80000000");
  CHECK(wire(serde::float64, -2.5) == "c004000000000000");
  CHECK(wire(serde::float64, std::numeric_limits<double>::infinity()) == "7ff0000000000000");
}

TEST_CASE("a number of the wrong size is refused with both sizes") {
  CHECK(error_of<SerdeError>([] { std::ignore = Serde{serde::int64}.from_bytes("abc"); }) ==
        Mentions{"8", "3"});
  CHECK(refuses(serde::int32, "12345"));
  CHECK(refuses(serde::int16, ""));
  CHECK(refuses(serde::float64, "1234"));
}

TEST_CASE("a boolean is one byte, 0 or 1") {
  CHECK(wire(serde::boolean, false) == "00");
  CHECK(wire(serde::boolean, true) == "01");
  CHECK(refuses(serde::boolean, "\x02"));
  CHECK(refuses(serde::boolean, "\x01\x01"));
  CHECK(refuses(serde::boolean, ""));
}

TEST_CASE("strings and bytes are written as they are, with no length") {
  CHECK(wire(serde::string, "a\0\xc3\xa9"s) == "6100c3a9");
  CHECK(wire(serde::string_view, "ab") == "6162");
  CHECK(wire(serde::bytes, {std::byte{0}, std::byte{0xff}}) == "00ff");
}

TEST_CASE("a UUID is its 36 characters of text") {
  const Uuid id{{0x12, 0x3e, 0x45, 0x67, 0xe8, 0x9b, 0x12, 0xd3, 0xa4, 0x56, 0x42, 0x66, 0x14, 0x17,
                 0x40, 0x00}};
  CHECK(wire(serde::uuid, id) == hex("123e4567-e89b-12d3-a456-426614174000"));
  CHECK(Serde{serde::uuid}.from_bytes("123E4567-E89B-12D3-A456-426614174000") == id);
  CHECK(refuses(serde::uuid, "123e4567e89b12d3a456426614174000"));
  CHECK(refuses(serde::uuid, "123e4567-e89b-12d3-a456-42661417400g"));
  CHECK(refuses(serde::uuid, "123e4567+e89b-12d3-a456-426614174000"));
}

TEST_CASE("a windowed key is the key and the start; a session key has the end first") {
  CHECK(wire(serde::windowed(serde::string, 16ms), {"k", {at(256), at(272)}}) ==
        "6b0000000000000100");
  CHECK(wire(serde::session_windowed(serde::string), {"k", {at(1), at(2)}}) ==
        "6b00000000000000020000000000000001");
  CHECK(wire(serde::windowed(serde::string, 16ms), {"", {at(0), at(16)}}) == "0000000000000000");
  CHECK(refuses(serde::windowed(serde::string, 16ms), "7 bytes"));
  CHECK(refuses(serde::session_windowed(serde::string), "only 13 bytes"));
}

TEST_CASE("only unit and nullable take null, and empty is never null") {
  CHECK(refuses(serde::string, std::nullopt));
  CHECK(refuses(serde::bytes, std::nullopt));
  CHECK(refuses(serde::int64, std::nullopt));
  CHECK(refuses(serde::protobuf<StringValue>(), std::nullopt));
  CHECK(wire(serde::string, "").empty());
  CHECK(wire(serde::bytes, {}).empty());
  CHECK(wire(serde::nullable(serde::string), "").empty());
  CHECK(wire(serde::nullable(serde::string), std::nullopt) == "(null)");
  CHECK(wire(serde::nullable(serde::int16), std::int16_t{1}) == "0001");
  CHECK(wire(serde::unit, {}) == "(null)");
  CHECK_FALSE(refuses(serde::unit, "anything"));
}

TEST_CASE("keys hash to the partition that Java's producer picks") {
  // The murmur2 vectors of Kafka's UtilsTest.
  const std::map<std::string, std::int32_t> hashes{
      {"21", -973932308},
      {"foobar", -790332482},
      {"a-little-bit-long-string", -985981536},
      {"a-little-bit-longer-string", -1486304829},
      {"lkjh234lh9fiuh90y23oiuhsafujhadof229phr9h19h89h8", -58897971},
      {"abc", 479470107}};
  for (const auto& vector : hashes) {
    CAPTURE(vector.first);
    const std::int32_t positive = vector.second & 0x7fffffff;
    for (const std::int32_t count : {1, 4, 7, std::numeric_limits<std::int32_t>::max()}) {
      CHECK(partition_of(vector.first, count) == positive % count);
    }
  }
}

TEST_CASE("Protobuf is the bare message, and bad bytes are refused") {
  const Serde serde{serde::protobuf<StringValue>()};
  StringValue message;
  CHECK(serde.to_bytes(message) == Bytes{""});
  message.set_value("hi");
  CHECK(hex(serde.to_bytes(message)) == "0a026869");
  CHECK(serde.from_bytes("\x0a\x02hi").value() == "hi");
  CHECK(refuses(serde, "\x0a\x05hi"));
}

TEST_CASE("null, empty and an all-default message stay distinct from input to output") {
  const auto key = serde::nullable(serde::string);
  const auto value = serde::nullable(serde::protobuf<StringValue>());
  Topology topology;
  const auto moved = topology.repartition("moved", topology.source("in", key, value), key, value);
  topology.sink("out", moved, key, value);
  TestDriver driver{topology};
  auto in = raw_topic(driver, "in");

  // The first record is full, so that a target that is reused but not cleared shows.
  in.write("k", "\x0a\x02hi");
  in.write("", "");
  in.write(std::nullopt, "");
  in.write("", std::nullopt);
  in.write(std::nullopt, std::nullopt);
  CHECK(pairs(raw_topic(driver, "out")) ==
        Lines{"k=\x0a\x02hi", "=", "(null)=", "=(null)", "(null)=(null)"});
}

TEST_CASE("a null that the serde does not take is counted as a drop, and an empty one is kept") {
  Rig rig{pipe_topology(), {.settings = {{"deserialization.exception.handler", "skip"}}}};
  auto in = raw_topic(rig.driver, "in");
  in.write(std::nullopt, "v");
  in.write("k", std::nullopt);
  in.write("", "");
  CHECK(pairs(raw_topic(rig.driver, "out")) == Lines{"="});
  CHECK(rig.driver.dropped("decoding error") == 2);
}

TEST_CASE("a serde is told its topic and role, and may add headers") {
  Lines calls;
  const Observer observer{&calls};
  Topology topology;
  topology.sink("out", topology.source("in", observer, observer), observer, observer);
  Rig rig{topology};

  rig.in.write({"k", "v", at(1), {{"trace", "t"}}});
  CHECK(sorted(calls) ==
        Lines{"decode in key", "decode in value", "encode out key", "encode out value"});
  const auto records = rig.out.read();
  REQUIRE(records.size() == 1);
  CHECK(records[0].headers == Headers{{"trace", "t"}, {"schema", "7"}});
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
