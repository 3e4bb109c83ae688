#pragma once

#include "registry/client.hpp"

// A Protobuf frame names its message by a path of indexes in its file. These throw SerdeError.

namespace weir::detail::registry {

OwnSchema schema_of(const google::protobuf::FileDescriptor& file);

/// As a frame has them. `name` is a full name.
std::string indexes_of(const google::protobuf::FileDescriptorProto& file, const std::string& name);
/// Takes them off the front.
std::vector<int> take_indexes(std::string_view& bytes);
std::string name_at(const google::protobuf::FileDescriptorProto& file,
                    const std::vector<int>& path);

}  // namespace weir::detail::registry
