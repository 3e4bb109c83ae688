#include "broker/repartition_consumer.hpp"

#include <fmt/core.h>

#include "broker/errors.hpp"

namespace weir::detail::broker {
namespace {

class UnpackingReader final : public Reader {
 public:
  UnpackingReader(std::unique_ptr<Reader> records, TopicPartition place, RowForm form,
                  OnDamage on_damage, const Log& log)
      : Reader{records->position()},
        records_{std::move(records)},
        place_{std::move(place)},
        form_{std::make_shared<RowForm>(std::move(form))},
        on_damage_{on_damage},
        log_{log} {}

  InputBatch poll(std::size_t limit) override {
    const bool must_fetch = fetched_.records.empty();
    if (must_fetch) fetched_ = records_->poll(std::min(limit, records_a_fetch()));
    InputBatch batch;
    const std::int64_t first = position_;
    if (!fetched_.records.empty()) batch = take(limit);
    const bool has_more = !fetched_.records.empty();
    position_ = has_more ? fetched_.records[next_].offset : records_->position();
    is_drained_ = must_fetch && !has_more && records_->is_drained();
    is_out_of_range_ = !has_more && records_->is_out_of_range();
    truncated_at_ = records_->truncated_at();
    if (!batch.records.empty()) note_density(batch.records, position_ - first);
    return batch;
  }

  [[nodiscard]] std::optional<std::int64_t> lag() const override {
    const auto unfetched = records_->lag();
    if (!unfetched && fetched_.records.empty()) return std::nullopt;
    return unfetched.value_or(0) + records_->position() - position_;
  }
  [[nodiscard]] double rows_an_offset() const override { return rows_ / offsets_; }

 private:
  struct Owner {
    std::shared_ptr<const void> packs;
    std::shared_ptr<const RowForm> form;
    Expansions expansions = {};
  };

  /// Few if they are large, since what has left the client's queue counts against no limit.
  [[nodiscard]] std::size_t records_a_fetch() const { return rows_an_offset() > 8 ? 4 : 32; }

  InputBatch take(std::size_t limit) {
    const auto owner = std::make_shared<Owner>(Owner{fetched_.owner, form_});
    InputBatch batch{{}, owner};
    batch.records.reserve(static_cast<std::size_t>(2 * rows_an_offset()));
    for (; next_ < fetched_.records.size() && batch.records.size() < limit; ++next_) {
      InputRecord& record = fetched_.records[next_];
      try {
        record.key == pack_key ? unpack(record, *form_, batch.records, owner->expansions)
                               : batch.records.push_back(std::move(record));
      } catch (const SerdeError& damage) {
        on_damaged(record.offset, damage.what());
      }
    }
    if (next_ < fetched_.records.size()) return batch;
    fetched_ = {};
    next_ = 0;
    return batch;
  }

  void on_damaged(std::int64_t offset, std::string_view why) const {
    const std::string damage =
        fmt::format("the pack at offset {} of {} is damaged: {}", offset, place_.name(), why);
    if (on_damage_.is_skipped) return log_.warning("{}. Going on without its rows", damage);
    throw KafkaError{
        fmt::format("{}. Set {}=skip to go on without its rows", damage, on_damage_.setting),
        false};
  }

  void note_density(const std::vector<InputRecord>& records, std::int64_t offsets) {
    std::int64_t rows = 0;
    for (const InputRecord& row : records) rows += row.copies;
    constexpr double kept = 0.95;
    rows_ = (kept * rows_) + static_cast<double>(rows);
    offsets_ = (kept * offsets_) + static_cast<double>(offsets);
  }

  std::unique_ptr<Reader> records_;
  TopicPartition place_;
  std::shared_ptr<const RowForm> form_;
  OnDamage on_damage_;
  const Log& log_;
  InputBatch fetched_;
  std::size_t next_ = 0;
  /// Of late. They start with next to no weight.
  double rows_ = 0.01;
  double offsets_ = 0.01;
};

}  // namespace

std::unique_ptr<Reader> RepartitionConsumer::read(const TopicPartition& place, std::int64_t offset,
                                                  std::function<void()> wake, OnDamage on_damage) {
  return std::make_unique<UnpackingReader>(records_.read(place, offset, std::move(wake), on_damage),
                                           place, form_, on_damage, log_);
}

}  // namespace weir::detail::broker
