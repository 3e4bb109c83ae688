#include "broker/sampling.hpp"

#include <list>

#include "broker/errors.hpp"

namespace weir::detail::broker {

bool read_samples(Consumer& consumer, const std::map<TopicPartition, OffsetSpan>& spans,
                  std::size_t limit,
                  const std::function<void(const TopicPartition&, const InputRecord&)>& visit) {
  struct Open {
    const TopicPartition* place;
    std::int64_t end;
    std::size_t left;
    std::unique_ptr<Reader> reader;
  };
  std::list<Open> open;
  for (const auto& [place, span] : spans) {
    if (span.from < span.to)
      open.push_back({&place, span.to, limit, consumer.read(place, span.from, [] {}, {})});
  }

  constexpr std::chrono::seconds patience{10};
  bool is_whole = true;
  const auto is_done = [&](Open& each) {
    InputBatch batch;
    try {
      batch = each.reader->poll(each.left);
    } catch (const KafkaError&) {
      is_whole = false;
      return true;
    }
    for (const InputRecord& record : batch.records) {
      if (record.offset < each.end) visit(*each.place, record);
    }
    each.left -= batch.records.size();
    is_whole = is_whole && !each.reader->is_out_of_range();
    return each.left == 0 || each.reader->position() >= each.end || each.reader->is_out_of_range();
  };
  for (const Instant deadline = steady_now() + patience; steady_now() < deadline;
       sleep_for(Duration{2})) {
    open.remove_if(is_done);
    if (open.empty()) return is_whole;
  }
  return false;
}

}  // namespace weir::detail::broker
