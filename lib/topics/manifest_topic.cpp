#include "topics/manifest_topic.hpp"

#include "topics/appender.hpp"

namespace weir::detail {

void append_to_manifest(broker::Clients& clients, const std::string& topic,
                        const std::vector<Manifest::Record>& records) {
  if (records.empty()) return;
  Appender appender{clients, "manifest", topic};
  for (const auto& [key, value] : records) appender.add(key, value);
  appender.flush();
}

void ManifestFollower::step(const broker::AsyncCalls& calls) {
  if (reader_) {
    do {
      for (const InputBatch batch = reader_->poll(1024); const InputRecord& record : batch.records)
        manifest_.take(record.value.value_or(""));
    } while (!reader_->is_drained());
    if (reader_->position() >= end_) manifest_.on_loaded();
    if (reader_->is_out_of_range()) reader_.reset();
  }
  if (reader_ || !pace_.try_begin(steady_now())) return;
  calls.run(
      [&clients = clients_, place = manifest_.place()] {
        const Duration timeout = broker::call_timeout;
        return std::pair{
            clients.admin().list_offsets({place}, broker::Edge::start, timeout).at(place),
            clients.coordination().readable_ends({place}, timeout).at(place)};
      },
      [this](const auto& extent) {
        pace_.rest_until(steady_now() + Duration{50});
        if (!extent) return;
        reader_ = clients_.coordination().read(manifest_.place(), extent->first, wake_, {});
        end_ = extent->second;
      });
}

}  // namespace weir::detail
