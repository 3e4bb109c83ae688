#include <fmt/format.h>
#include <libpq-fe.h>

#include <algorithm>

#include "base/text.hpp"
#include "sql/connection.hpp"
#include "weir/serde.hpp"

namespace weir::detail::sql {
namespace {

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

/// Values in PostgreSQL's text form.
class Parameters {
 public:
  explicit Parameters(const Values& values) {
    texts_.reserve(values.size());
    for (const SqlValue& value : values) {
      const std::string& text = texts_.emplace_back(std::visit(*this, value));
      pointers_.push_back(value.index() == 0 ? nullptr : text.c_str());
    }
  }

  std::string operator()(std::nullptr_t) const { return {}; }
  std::string operator()(Timestamp time) const { return format_time(time); }
  std::string operator()(const std::vector<std::byte>& bytes) const {
    return "\\x" + serde::bytes.print(bytes);
  }
  std::string operator()(const auto& plain) const { return fmt::to_string(plain); }

  [[nodiscard]] int size() const { return static_cast<int>(pointers_.size()); }
  [[nodiscard]] const char* const* data() const { return pointers_.data(); }

 private:
  std::vector<std::string> texts_;
  std::vector<const char*> pointers_;
};

class Postgres final : public Connection {
 public:
  explicit Postgres(const std::string& uri) {
    // libpq's own complaint would quote the URI, password and all.
    PQconninfoOption* parsed = PQconninfoParse(uri.c_str(), nullptr);
    if (parsed == nullptr) throw EnvironmentError{"the PostgreSQL URI cannot be parsed"};
    PQconninfoFree(parsed);

    // The URI comes last, and so wins.
    const std::array<const char*, 6> names{"connect_timeout", "tcp_user_timeout", "keepalives_idle",
                                           "client_encoding", "dbname"};
    const std::array<const char*, 6> values{"5", "30000", "10", "UTF8", uri.c_str()};
    connection_.reset(PQconnectdbParams(names.data(), values.data(), 1));
    if (PQstatus(connection_.get()) != CONNECTION_OK) {
      const std::string message = last_error();
      const auto says = [&](const char* words) { return message.find(words) != std::string::npos; };
      if (says("authentication") || says("does not exist") || says("no password"))
        throw EnvironmentError{message};
      throw Outage{message};
    }
    PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
    // A frozen process must not keep its locks from the task's next owner.
    run_script("SET idle_in_transaction_session_timeout = '5s'");
  }

  void begin() override { run_script("BEGIN"); }
  void lock_schema() override {
    run_script("SELECT pg_advisory_xact_lock(hashtext('weir_offsets'))");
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
    while (!rows.empty()) {
      const std::size_t count = std::min(rows.size(), most_in_flight);
      for (const Values* values : rows.first(count)) {
        const Parameters parameters{*values};
        check_sent(PQsendQueryPrepared(connection_.get(), "", parameters.size(), parameters.data(),
                                       nullptr, nullptr, 0));
      }
      check_sent(PQpipelineSync(connection_.get()));
      for (std::size_t i = 0; i < count; ++i) {
        check(PQgetResult(connection_.get()));
        // Each statement's results end with a null.
        PQclear(PQgetResult(connection_.get()));
      }
      check(PQgetResult(connection_.get()));
      rows = rows.subspan(count);
    }
    check_sent(PQexitPipelineMode(connection_.get()));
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
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_PIPELINE_SYNC)
      return result;
    const char* state = PQresultErrorField(given, PG_DIAG_SQLSTATE);
    // A lost connection, a clash with another transaction, a lack of resources, or a shutdown.
    const auto is_of = [&](std::string_view kind) {
      return std::string_view{state}.starts_with(kind);
    };
    if (state == nullptr ||
        std::ranges::any_of(std::array{"08", "25P03", "25006", "40", "53", "57"}, is_of)) {
      throw Outage{last_error()};
    }
    throw EnvironmentError{last_error()};
  }

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
};

}  // namespace

std::unique_ptr<Connection> connect_to_postgres(const std::string& uri) {
  return std::make_unique<Postgres>(uri);
}

}  // namespace weir::detail::sql
