#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "config/config.hpp"
#include "config/java_login.hpp"
#include "support.hpp"

namespace weir::api_test {
namespace {

/// Loads a properties file with these bytes over `settings`.
Settings load(const std::string& bytes, Settings settings = {}) {
  const auto path =
      std::filesystem::temp_directory_path() / ("weir-" + show(::getpid()) + ".properties");
  std::ofstream{path, std::ios::binary} << bytes;
  try {
    settings.load(path.string());
  } catch (...) {
    std::filesystem::remove(path);
    throw;
  }
  std::filesystem::remove(path);
  return settings;
}

/// Puts the settings to use, and gives the warnings.
std::string warnings(const Settings& settings) {
  std::string log;
  const TestDriver driver{pipe_topology(), {.settings = settings, .handlers = log_to(log)}};
  return log;
}

std::string refusal(const std::string& key, const std::string& value) {
  return error_of<UsageError>([&] { warnings({{key, value}}); });
}

std::string application_id(const Settings& settings) {
  std::string id;
  const TestDriver driver{
      step_topology({.init = [&](Plain& step) { id = step.context().application_id(); }}),
      {.settings = settings}};
  return id;
}

TEST_SUITE_BEGIN("settings");

TEST_CASE("the last value given for a key wins") {
  Settings settings{{"a", "1"}, {"b", "2"}};
  settings.set("a", "3").set("c", "");
  CHECK(settings.get("a") == Bytes{"3"});
  CHECK(settings.get("c") == Bytes{""});
  CHECK(settings.get("d") == Bytes{});

  const auto loaded = load("a=4\na=5\n", settings);
  CHECK(loaded.get("a") == Bytes{"5"});
  CHECK(loaded.get("b") == Bytes{"2"});
}

TEST_CASE("a properties file has Java's separators and comments") {
  const auto settings = load(
      "# hash=1\n  ! bang=1\n\n"
      "equals=1\ncolon:2\nspace 3\n\t padded \t=  4\n"
      "rest=a=b:c # kept\nempty=\nbare\nlast=no newline");
  CHECK(settings.get("equals") == Bytes{"1"});
  CHECK(settings.get("colon") == Bytes{"2"});
  CHECK(settings.get("space") == Bytes{"3"});
  CHECK(settings.get("padded") == Bytes{"4"});
  CHECK(settings.get("rest") == Bytes{"a=b:c # kept"});
  CHECK(settings.get("empty") == Bytes{""});
  CHECK(settings.get("bare") == Bytes{""});
  CHECK(settings.get("last") == Bytes{"no newline"});
  for (const std::string key : {"#", "!", "hash", "bang", ""}) CHECK(settings.get(key) == Bytes{});
}

TEST_CASE("a properties file has Java's escapes and continued lines") {
  const auto settings = load(R"(list=a,\
    b
# a comment is not continued \
path=C:\\dir\\
a\=b\ c=x\ty\n
text=\u00e9\ud83d\ude00
)");
  CHECK(settings.get("list") == Bytes{"a,b"});
  CHECK(settings.get("path") == Bytes{"C:\\dir\\"});
  CHECK(settings.get("a=b c") == Bytes{"x\ty\n"});
  CHECK(settings.get("text") == Bytes{"\xc3\xa9\xf0\x9f\x98\x80"});
  CHECK_THROWS_AS(load(R"(a=\u12x4)"), UsageError);
}

TEST_CASE("a properties file may have a byte order mark, CRLF or UTF-16") {
  const auto utf16 = [](bool big_endian) {
    std::string bytes;
    for (const char16_t unit : u"\ufeffid=caf\u00e9\r\nlist=a,\\\r\n  b\r\n"s) {
      const auto high = static_cast<char>(unit / 256U);
      const auto low = static_cast<char>(unit % 256U);
      bytes += big_endian ? high : low;
      bytes += big_endian ? low : high;
    }
    return bytes;
  };
  const std::string utf8 = "id=caf\xc3\xa9\r\nlist=a,\\\r\n  b\r\n";
  for (const auto& bytes : {utf8, "\xef\xbb\xbf" + utf8, utf16(false), utf16(true)}) {
    CAPTURE(hex(bytes));
    const auto settings = load(bytes);
    CHECK(settings.get("id") == Bytes{"caf\xc3\xa9"});
    CHECK(settings.get("list") == Bytes{"a,b"});
  }
}

TEST_CASE("a file that cannot be read is named") {
  const auto folder = std::filesystem::temp_directory_path();
  for (const auto& path : {folder / "no-such-folder" / "app.properties", folder}) {
    CHECK(error_of<UsageError>([&] { Settings{}.load(path.string()); }) == Mentions{path.string()});
  }
}

TEST_CASE("a driver needs no settings, and its application is called test") {
  CHECK(warnings({}).empty());
  CHECK(application_id({}) == "test");
  CHECK(application_id({{"application.id", "pages"}}) == "pages");
}

TEST_CASE("an unknown key is refused with the nearest right one") {
  CHECK(refusal("comit.interval.ms", "1") == Mentions{"comit.interval.ms", "commit.interval.ms"});
  CHECK(refusal("aplication.id", "a") == Mentions{"aplication.id", "application.id"});
  CHECK(refusal("bootstrap_servers", "a") == Mentions{"bootstrap_servers", "bootstrap.servers"});
  CHECK(refusal("security.protcol", "SSL") == Mentions{"security.protcol", "security.protocol"});
  CHECK(refusal("producer.lingr.ms", "5") == Mentions{"producer.lingr.ms", "linger.ms"});
}

TEST_CASE("a key that is like none of Weir's is the program's own") {
  CHECK(warnings({{"input.topic.name", "orders"}}) == Mentions{"input.topic.name", "the program"});
  for (const char* key : {"sasl.something.new", "consumer.input.topic", "BOOTSTRAP_SERVERS"})
    CHECK(refusal(key, "a") == Mentions{"unknown setting"});
}

TEST_CASE("a client's id and secret are percent-encoded if that is asked for") {
  const detail::Config config =
      detail::make_config({{"application.id", "a"},
                           {"security.protocol", "SASL_SSL"},
                           {"sasl.oauthbearer.header.urlencode", "true"},
                           {"sasl.oauthbearer.client.credentials.client.secret", "a+b:c"}},
                          {});
  CHECK(config.clients.producer.at("sasl.oauthbearer.client.secret") == "a%2Bb%3Ac");
}

TEST_CASE("a JAAS setting has Java's comments and escapes") {
  detail::GivenSettings settings{{"sasl.jaas.config", {"key", R"(a.PlainLoginModule required
      username="u" password="a\tb\101\"//" /* password="old" */ // username="other"
      ;)"}}};
  detail::translate_login(settings, false);
  CHECK(settings.at("sasl.username").value == "u");
  CHECK(settings.at("sasl.password").value == "a\tbA\"//");
}

TEST_CASE("a key that means something only to Java is ignored with a warning") {
  CHECK(warnings({{"default.key.serde", "org.example.Serde"}, {"poll.ms", "100"}}) ==
        Mentions{"default.key.serde", "poll.ms"});
  CHECK(warnings({{"schema.registry.url", "http://a"}}) == Mentions{"schema.registry.url"});
  CHECK(warnings({{"poll.ms", "100"}, {"log.level", "error"}}).empty());
}

TEST_CASE("documented settings are taken without a warning") {
  const std::vector<std::pair<std::string, std::string>> settings{
      {"client.id", "mine"},
      {"producer.enable.idempotence", "true"},
      {"consumer.enable.auto.commit", "false"},
      {"processing.guarantee", "exactly_once_v2"},
      {"processing.guarantee", "at_most_once"},
      {"commit.interval.ms", "250"},
      {"num.stream.threads", "3"},
      {"statestore.cache.max.bytes", "0"},
      {"cache.max.bytes.buffering", "10485760"},
      {"max.task.idle.ms", "-1"},
      {"auto.offset.reset", "latest"},
      {"isolation.level", "read_committed"},
      {"replication.factor", "-1"},
      {"lost.input.action", "skip"},
      {"task.failure.action", "restart_task"},
      {"max.request.size", "2000000"},
      {"security.protocol", "SASL_SSL"},
      {"producer.compression.type", "lz4"},
      {"consumer.fetch.min.bytes", "10"},
      {"restore.consumer.fetch.min.bytes", "10"},
      {"topic.min.insync.replicas", "2"}};
  for (const auto& setting : settings) {
    CAPTURE(setting.first);
    const std::string log = warnings({{setting.first, setting.second}});
    CHECK_MESSAGE(log.empty(), log);
  }
}

TEST_CASE("a bad value is refused with its key") {
  const std::vector<std::pair<std::string, std::string>> settings{
      {"application.id", "two words"},
      {"commit.interval.ms", "soon"},
      {"commit.interval.ms", "10s"},
      {"commit.interval.ms", "-5"},
      {"commit.interval.ms", "99999999999999999999"},
      {"num.stream.threads", "0"},
      {"max.task.idle.ms", "-2"},
      {"auto.offset.reset", "middle"},
      {"processing.exception.handler", "com.example.MyHandler"},
      {"log.level", "loud"},
      {"producer.compression.type", "zip"}};
  for (const auto& setting : settings) {
    CHECK(refusal(setting.first, setting.second) == Mentions{setting.first, setting.second});
  }
  CHECK(refusal("processing.guarantee", "twice") ==
        Mentions{"processing.guarantee", "twice", "at_least_once", "exactly_once_v2"});
}

TEST_CASE("what the other processes are told must be UTF-8") {
  const std::string latin1 = "Z\xfcrich";
  CHECK(refusal("client.id", latin1) == Mentions{"client.id", "UTF-8"});
  CHECK(refusal("client.rack", latin1) == Mentions{"client.rack", "UTF-8"});
  CHECK(refusal("application.server", latin1 + ":80") == Mentions{"application.server", "UTF-8"});

  const auto tag = [](const std::string& name, const std::string& value) {
    return warnings({{"rack.aware.assignment.tags", name}, {"client.tag." + name, value}});
  };
  CHECK(error_of<UsageError>([&] { tag("zone", latin1); }) == Mentions{"client.tag.zone", "UTF-8"});
  CHECK(error_of<UsageError>([&] { tag(latin1, "a"); }) == Mentions{"assignment.tags", "UTF-8"});
  CHECK(tag("zone", "Zürich").empty());
}

TEST_CASE("client settings on which the guarantees rest are refused") {
  CHECK(refusal("group.id", "mine") == Mentions{"group.id"});
  CHECK(refusal("consumer.enable.auto.commit", "true") == Mentions{"enable.auto.commit"});
  CHECK(refusal("producer.transactional.id", "mine") == Mentions{"transactional.id"});
}

TEST_CASE("the dead-letter policy needs a topic") {
  CHECK(refusal("processing.exception.handler", "dead_letter") ==
        Mentions{"errors.dead.letter.queue.topic.name"});
}

TEST_CASE("secrets appear in no error and no log line") {
  const std::vector<std::pair<std::string, std::string>> settings{
      {"sasl.password", "hunter2"},
      {"sasl.pasword", "hunter2"},
      {"producer.ssl.key.password", "hunter2"},
      {"ssl.truststore.password", "hunter2"},
      {"sasl.jaas.config", R"(a.PlainLoginModule required username="u" password="hunter2";)"},
      {"sasl.jaas.config", R"(a.PlainLoginModule required password="hunter2)"}};
  for (const auto& setting : settings) {
    std::string said;
    try {
      const TestDriver driver{
          pipe_topology(),
          {.settings = {{"log.level", "debug"}, {setting.first, setting.second}},
           .handlers = log_to(said, LogLevel::debug)}};
    } catch (const UsageError& error) {
      said += error.what();
    }
    CHECK(said != Mentions{"hunter2"});
  }
  CHECK(error_of<UsageError>([] { load(R"(sasl.password=hunter2\u12)"); }) != Mentions{"hunter2"});
}

TEST_CASE("a duration is a whole number and a unit") {
  CHECK(parse_duration("500ms").count() == 500);
  CHECK(parse_duration("30s").count() == 30'000);
  CHECK(parse_duration("5m").count() == 300'000);
  CHECK(parse_duration("24h").count() == 86'400'000);
  CHECK(parse_duration("7d").count() == 604'800'000);
  CHECK(parse_duration("0s").count() == 0);
  for (const std::string text : {"", "5", "ms", "-5s", "1.5s", "5x", "5 s", "5mm", "1h30m",
                                 "9999999999999999d", "99999999999999999999ms"}) {
    CAPTURE(text);
    CHECK(error_of<UsageError>([&] { std::ignore = parse_duration(text); }) == Mentions{text});
  }
}

TEST_CASE("a UTC offset is Z, or a sign with hours and perhaps minutes") {
  CHECK(parse_utc_offset("+09:00") == 9h);
  CHECK(parse_utc_offset("-0330") == -210min);
  CHECK(parse_utc_offset("-00:30") == -30min);
  CHECK(parse_utc_offset("+01") == 1h);
  CHECK(parse_utc_offset("Z") == 0h);
  for (const std::string text :
       {"", "09:00", "+", "+9", "+09:", "+09:60", "+25:00", "+09:00x", "Z1", "Asia/Seoul"}) {
    CAPTURE(text);
    CHECK(error_of<UsageError>([&] { std::ignore = parse_utc_offset(text); }) == Mentions{text});
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test
