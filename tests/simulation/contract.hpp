#pragma once

#include "broker/clients.hpp"
#include "config/config.hpp"

// What contract.cpp needs of the broker that it is run on.

namespace weir::contract {

std::string address();
std::unique_ptr<detail::broker::Clients> connect(const detail::Config& config);
void delete_topic(detail::broker::Clients& clients, const std::string& name);

}  // namespace weir::contract
