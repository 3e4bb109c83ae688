#include "weir/detail/shared_function.hpp"

namespace weir::detail {

SharedObject::SharedObject() = default;
SharedObject::SharedObject(const void* object, void (*destroy)(const void*))
    : object_{object, destroy} {}
SharedObject::SharedObject(const SharedObject& other) = default;
SharedObject& SharedObject::operator=(const SharedObject& other) = default;
SharedObject::~SharedObject() = default;

}  // namespace weir::detail
