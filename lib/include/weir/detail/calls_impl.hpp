#pragma once

#include "weir/calls.hpp"

namespace weir {

template <class Result>
inline void Reply<Result>::complete(Result result) const {
  inner_->end({.result = std::make_shared<Result>(std::move(result))});
}

template <class Result>
inline void Reply<Result>::retry(detail::Reason reason, Duration after) const {
  inner_->end({.error = std::move(reason.error), .retry_after = after});
}

template <class Result>
inline void Reply<Result>::fail(detail::Reason reason) const {
  inner_->end({.error = std::move(reason.error)});
}

}  // namespace weir
