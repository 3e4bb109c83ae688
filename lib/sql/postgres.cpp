#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <libpq-fe.h>

#include <algorithm>

#include "base/text.hpp"
#include "sql/connection.hpp"
#include "sql/statements.hpp"

namespace weir::detail::sql {
namespace {

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;
using Options = std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)>;

/// Values in PostgreSQL's text form.
class Parameters {
 public:
  explicit Parameters(const Values& values) {
    texts_.reserve(values.size());
    for (const SqlValue& value : values) {
      const auto& text = texts_.emplace_back(text_of(value));
      pointers_.push_back(text ? text->c_str() : nullptr);
    }
  }

  [[nodiscard]] int size() const { return static_cast<int>(pointers_.size()); }
  [[nodiscard]] const char* const* data() const { return pointers_.data(); }

 private:
  std::vector<std::optional<std::string>> texts_;
  std::vector<const char*> pointers_;
};

/// Whether libpq can read it, with no piece of a password in a part that its messages quote. That
/// comes of an '@' or '/' that is not escaped, or of ';' between keywords.
bool is_sound(const std::string& address) {
  const Options options{PQconninfoParse(address.c_str(), nullptr), PQconninfoFree};
  if (!options) return false;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val == nullptr) continue;
    const std::string_view name = option->keyword;
    const std::string_view value = option->val;
    const auto has = [&](const char* text) { return value.find(text) != std::string_view::npos; };
    const bool is_socket = value.starts_with('/') || value.starts_with('@');
    if (name == "host" && !is_socket && (has("@") || has(";"))) return false;
    if (name == "port" && value.find_first_not_of("0123456789, ") != std::string_view::npos)
      return false;
    if (name != "password" && name != "sslpassword" &&
        absl::StrContains(absl::AsciiStrToLower(option->val), "password="))
      return false;
  }
  return true;
}

class Postgres final : public Connection {
 public:
  explicit Postgres(const std::string& address) {
    // libpq's own complaint would quote it, password and all.
    if (!is_sound(address)) {
      throw EnvironmentError{
          "the PostgreSQL URI or keyword string cannot be parsed. Escape a password in a URI, and "
          "put spaces between keywords, which are in lower case"};
    }

    // The address comes last, and so wins.
    const std::array<const char*, 6> names{"connect_timeout", "tcp_user_timeout", "keepalives_idle",
                                           "client_encoding", "dbname"};
    const std::array<const char*, 6> values{"5", "30000", "10", "UTF8", address.c_str()};
    connection_.reset(PQconnectdbParams(names.data(), values.data(), 1));
    if (PQstatus(connection_.get()) != CONNECTION_OK) {
      const std::string message = last_error();
      const auto says = [&](const char* words) { return message.find(words) != std::string::npos; };
      // libpq gives no code for a failure to connect.
      constexpr std::array lasting{
          "authentication", "does not exist", "no password",     "permission denied",
          "pg_hba.conf",    "not permitted",  "invalid sslmode", "certificate verify failed"};
      if (std::ranges::any_of(lasting, says)) throw EnvironmentError{message};
      throw Outage{message};
    }
    PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  }

  /// A frozen process must not keep its locks from the task's next owner. Every other level of
  /// `synchronous_commit` waits for the disk, and some for more.
  void begin() override {
    run_script(
        "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '5s'; "
        "SELECT set_config('synchronous_commit', 'on', true) "
        "WHERE current_setting('synchronous_commit') = 'off'");
  }
  void lock_schema() override {
    run_script("SELECT pg_advisory_xact_lock(hashtext('weir_offsets'))");
  }
  bool has_table(const std::string& name) override {
    return query("SELECT 1 WHERE to_regclass($1) IS NOT NULL", {name}).has_value();
  }
  void run_script(const std::string& script) override {
    check(PQexec(connection_.get(), script.c_str()));
  }

  std::optional<std::int64_t> query(const std::string& statement, const Values& values) override {
    const Parameters parameters{values};
    const Result result =
        check(PQexecParams(connection_.get(), statement.c_str(), parameters.size(), nullptr,
                           parameters.data(), nullptr, nullptr, 0));
    if (PQntuples(result.get()) == 0) return std::nullopt;
    return parse_number<std::int64_t>(PQgetvalue(result.get(), 0, 0));
  }

  void run_for_each(const std::string& statement, std::span<const Values* const> rows) override {
    check(PQprepare(connection_.get(), "", statement.c_str(), 0, nullptr));
    check_sent(PQenterPipelineMode(connection_.get()));
    // Few enough that their replies fit in the socket while these are still being sent.
    constexpr std::size_t most_in_flight = 500;
    // The pipeline is read to its end even so, since the transaction may go on.
    std::exception_ptr failure;
    while (!rows.empty() && !failure) {
      const std::size_t count = std::min(rows.size(), most_in_flight);
      for (const Values* values : rows.first(count)) {
        const Parameters parameters{*values};
        check_sent(PQsendQueryPrepared(connection_.get(), "", parameters.size(), parameters.data(),
                                       nullptr, nullptr, 0));
      }
      check_sent(PQpipelineSync(connection_.get()));
      for (std::size_t i = 0; i < count; ++i) {
        PGresult* result = PQgetResult(connection_.get());
        try {
          check(result);
        } catch (const Refused&) {
          failure = std::current_exception();
        }
        // Each statement's results end with a null.
        PQclear(PQgetResult(connection_.get()));
      }
      check(PQgetResult(connection_.get()));
      rows = rows.subspan(count);
    }
    check_sent(PQexitPipelineMode(connection_.get()));
    if (failure) std::rethrow_exception(failure);
  }

  bool is_plain_table(const std::string& name) override {
    return query(
               "SELECT 1 FROM pg_class WHERE oid = to_regclass($1) AND relkind = 'r' "
               "AND NOT (relhastriggers OR relhasrules OR relrowsecurity OR relhassubclass) "
               "AND (SELECT count(*) FROM pg_index WHERE indrelid = pg_class.oid AND (indisunique "
               "OR indisexclusion)) < 2",
               {name})
        .has_value();
  }

  void copy(const std::string& statement, std::span<const Values* const> rows) override {
    std::string lines;
    for (const Values* values : rows) {
      for (const SqlValue& value : *values) {
        auto text = text_of(value);
        if (text && text->find_first_of("\\\t\n\r") != std::string::npos)
          absl::StrReplaceAll({{"\\", "\\\\"}, {"\t", "\\t"}, {"\n", "\\n"}, {"\r", "\\r"}},
                              &*text);
        (text ? lines.append(*text) : lines.append("\\N")) += '\t';
      }
      lines.back() = '\n';
    }
    run_script(statement);
    constexpr std::size_t part = 1U << 20U;
    for (std::size_t sent = 0; sent < lines.size(); sent += part)
      check_sent(PQputCopyData(connection_.get(), &lines[sent],
                               static_cast<int>(std::min(part, lines.size() - sent))));
    check_sent(PQputCopyEnd(connection_.get(), nullptr));
    PGresult* result = PQgetResult(connection_.get());
    PQclear(PQgetResult(connection_.get()));
    check(result);
  }

 private:
  [[nodiscard]] std::string last_error() const {
    return fmt::format("PostgreSQL: {}", trim(PQerrorMessage(connection_.get())));
  }

  void check_sent(int outcome) const {
    if (outcome != 1) throw Outage{last_error()};
  }

  Result check(PGresult* given) const {
    Result result{given, PQclear};
    const ExecStatusType status = PQresultStatus(given);
    // Statements are aborted only after one that has failed, and has been reported.
    constexpr std::array fine{PGRES_COMMAND_OK, PGRES_TUPLES_OK,     PGRES_EMPTY_QUERY,
                              PGRES_COPY_IN,    PGRES_PIPELINE_SYNC, PGRES_PIPELINE_ABORTED};
    if (std::ranges::count(fine, status) != 0) return result;
    const char* state = PQresultErrorField(given, PG_DIAG_SQLSTATE);
    // A lost connection, a clash with another transaction, a lack of resources, or a shutdown.
    const auto is_of = [&](std::string_view kind) {
      return std::string_view{state}.starts_with(kind);
    };
    if (state == nullptr ||
        std::ranges::any_of(std::array{"08", "25P03", "25006", "40", "53", "55P03", "57"}, is_of)) {
      throw Outage{last_error()};
    }
    const auto field = [&](int code) -> std::string {
      const char* text = PQresultErrorField(given, code);
      return text != nullptr ? text : "";
    };
    const std::string message = "PostgreSQL: " + field(PG_DIAG_MESSAGE_PRIMARY);
    if (is_of("42501")) throw Denied{message};
    // These have the codes of bad values, but would meet good rows too.
    const bool lacks_partition = is_of("23514") && field(PG_DIAG_CONSTRAINT_NAME).empty();
    const bool is_sequence_spent = is_of("2200H");
    const bool overfills_index = is_of("54000") && message.find("index row") != std::string::npos;
    if ((is_of("22") || is_of("23") || overfills_index) && !lacks_partition && !is_sequence_spent)
      throw Refused{is_of("22") ? without_values(message, state) : message,
                    is_of("23502") ? field(PG_DIAG_COLUMN_NAME) : ""};
    // The details may quote a row.
    throw EnvironmentError{message};
  }

  /// A message about bad data quotes it, or ends with it.
  static std::string without_values(const std::string& message, std::string_view state) {
    const std::size_t start = message.find_first_of("\":", message.find(':') + 1);
    if (start == std::string::npos) return message;
    return fmt::format("{} {} (SQLSTATE {})", trim(message.substr(0, start)),
                       concealed(message.substr(start)), state);
  }

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
};

}  // namespace

std::unique_ptr<Connection> connect_to_postgres(const std::string& address) {
  return std::make_unique<Postgres>(address);
}

bool is_postgres_keyword(const std::string& word) {
  return Options{PQconninfoParse((word + "=''").c_str(), nullptr), PQconninfoFree} != nullptr;
}

}  // namespace weir::detail::sql
