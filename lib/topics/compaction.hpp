#pragma once

#include "broker/clients.hpp"
#include "config/config.hpp"
#include "manifest/traces.hpp"
#include "topics/topic_catalog.hpp"

// Compaction keeps only a key's last version. The broker holds it back for a span of the wall
// clock, but a versioned store's history goes by event time. So Weir keeps moving that span, and
// leaves it endless while the store's time is unknown or may stand still.

namespace weir::detail {

/// What a new changelog of a versioned store gets as its `min.compaction.lag.ms`.
Duration first_compaction_lag(const Config& config, const StoreSpec& store);

/// Throws Error if every process has been dead for so long that compaction may have taken versions
/// from a changelog, and there are no local files that still have them.
void check_histories_are_whole(const Config& config, const Blueprint& blueprint,
                               const TopicCatalog& catalog, const Checkpoints& tasks,
                               const std::map<TaskId, LocalMetadata>& files);

/// Fits each lag to its store's slowest task, or with `is_stopping` makes it endless. It blocks,
/// and throws KafkaError for a fault that may pass.
void fit_compaction_lags(const Config& config, const Blueprint& blueprint, broker::Clients& clients,
                         TopicCatalog& catalog, bool is_stopping);

}  // namespace weir::detail
