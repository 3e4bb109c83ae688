// What a record holds reaches no message unless a setting asks for it.

#include <google/protobuf/wrappers.pb.h>

#include "support.hpp"
#include "weir/debezium.hpp"
#include "weir/protobuf.hpp"

namespace weir::defaults_test {
namespace {

struct Payment {
  std::optional<std::int64_t> cents;
  std::optional<Timestamp> time;
  std::optional<Decimal> rate;
  std::optional<Uuid> id;
  std::optional<std::variant<bool, User>> payer;
  std::optional<std::map<std::string, std::int64_t>> by_card;
  static auto fields() {
    return weir::fields("cents", &Payment::cents, "time", &Payment::time, "rate", &Payment::rate,
                        "id", &Payment::id, "payer", &Payment::payer, "by_card", &Payment::by_card);
  }
};

/// The error and the log lines that a value causes.
std::string said_of(const auto& serde, const std::string& value, TestOptions options) {
  std::string said;
  options.handlers = log_to(said, LogLevel::debug);
  TestDriver driver{built([&](Topology& topology) {
                      topology.discard(topology.source("in", serde::string, serde));
                    }),
                    options};
  try {
    text_topic(driver, "in").write("k", value);
  } catch (const Error& error) {
    said += error.what();
  }
  return said;
}

void check_concealed(const auto& serde, const std::string& value) {
  for (const char* policy : {"fail", "skip", "dead_letter"}) {
    const std::string said = said_of(serde, value, under_policy(policy));
    CAPTURE(said);
    CHECK(said == Mentions{"topic in, partition 0, offset 0"});
    CHECK(said.find("hunter2") == std::string::npos);
  }
}

TEST_CASE("a record that cannot be decoded is located, and not quoted") {
  for (const char* text :
       {"hunter2", R"({"password":"hunter2",})", R"({"cents":"hunter2"})", R"({"time":"hunter2"})",
        R"({"rate":"hunter2"})", R"({"id":"hunter2"})", R"({"payer":["hunter2"]})",
        R"({"by_card":{"hunter2":"x"}})", R"({"cents":{"problem":"hunter2"}})", R"(["hunter2"])"}) {
    check_concealed(serde::json<Payment>(), text);
    check_concealed(serde::debezium<Payment>(), R"({"op":"c","after":)"s + text + "}");
  }
  check_concealed(serde::debezium<Payment>(), R"({"op":"hunter2"})");
  check_concealed(serde::int64, "hunter2");
  check_concealed(serde::uuid, "hunter2");
  check_concealed(serde::protobuf<google::protobuf::Int64Value>(), "hunter2");
}

TEST_CASE("a setting lets messages quote a record") {
  CHECK(said_of(serde::json<Payment>(), R"({"cents":"hunter2"})",
                {.settings = {{"errors.log.include.messages", "true"}}}) ==
        Mentions{"'cents'", "hunter2"});
}

}  // namespace
}  // namespace weir::defaults_test
