#include "avro/plans.hpp"

#include <algorithm>

namespace weir::detail::avro {
namespace {

/// The branch of null in a union of just that and another type.
std::optional<std::size_t> null_branch_of(const Type& type) {
  if (type.kind != Kind::choice || type.parts.size() != 2) return std::nullopt;
  if (type.parts[0]->kind == Kind::null) return 0;
  return type.parts[1]->kind == Kind::null ? std::optional{1U} : std::nullopt;
}

const Type& without_null(const Type& type) {
  const auto null = null_branch_of(type);
  return null ? *type.parts[1 - *null] : type;
}

Direct direct_form_of(const Type& type) {
  if (type.logical != Logical::none || type.meaning != Meaning::none) return Direct::none;
  switch (type.kind) {
    case Kind::boolean: return Direct::boolean;
    case Kind::int32: return Direct::int32;
    case Kind::int64: return Direct::int64;
    case Kind::float64: return Direct::float64;
    case Kind::string: return Direct::string;
    default: return Direct::none;
  }
}

void make_direct(Step& step) {
  const auto fits = [&](const Type* type) {
    return null_branch_of(*type).has_value() == step.member->is_optional &&
           direct_form_of(without_null(*type)) == step.member->direct;
  };
  if (!fits(step.written) || !fits(step.wanted)) return;
  step.direct = step.member->direct;
  step.null_branch = null_branch_of(*step.written);
  step.offset = step.member->offset;
}

}  // namespace

std::shared_ptr<const Plans> make_plans(std::vector<ErasedMember> members) {
  return std::make_shared<Plans>(std::move(members));
}

const Plan& Plans::of(const weir::avro::Schema& writer, const weir::avro::Schema& reader) const {
  const std::shared_ptr<const Types>& types = Access::inner(writer);
  if (const Plan* latest = latest_; latest != nullptr && latest->writer == types) return *latest;
  const std::scoped_lock lock{mutex_};
  const auto known = std::ranges::find(plans_, types, &Plan::writer);
  const Plan& plan = known != plans_.end()
                         ? *known
                         : plans_.emplace_back(make(types, *Access::inner(reader)->root));
  latest_ = &plan;
  return plan;
}

Plan Plans::make(std::shared_ptr<const Types> writer, const Type& reader) const {
  Plan plan{std::move(writer)};
  const Type& record = *plan.writer->root;
  if (record.kind != Kind::record || reader.kind != Kind::record || !reader.answers_to(record.name))
    return plan;
  std::set<const Field*> fields;
  std::set<const ErasedMember*> reached;
  for (const Field& written : record.fields) {
    Step& step = plan.steps.emplace_back(Step{written.type});
    const std::size_t place = place_of(written.name, reader, 0);
    if (place == reader.fields.size()) continue;
    const Field& wanted = reader.fields[place];
    fields.insert(&wanted);
    step.wanted = wanted.type;
    step.fallback = wanted.fallback ? &*wanted.fallback : nullptr;
    const auto member = std::ranges::find(members_, wanted.name, &ErasedMember::name);
    if (member == members_.end()) continue;
    reached.insert(step.member = &*member);
    make_direct(step);
    if (member->needs_logical_type && without_null(*step.written).logical != Logical::none &&
        without_null(*step.wanted).logical == Logical::none)
      plan.keeps_logical_types = true;
  }
  for (const ErasedMember& member : members_) {
    if (reached.contains(&member)) continue;
    const auto field = std::ranges::find(reader.fields, member.name, &Field::name);
    // Two members have one name.
    if (field != reader.fields.end() && fields.contains(&*field)) return plan;
    plan.unwritten.emplace_back(
        &member, field != reader.fields.end() && field->fallback ? &*field->fallback : nullptr);
  }
  plan.can_read = std::ranges::all_of(
      reader.fields, [&](const Field& each) { return each.fallback || fields.contains(&each); });
  plan.can_write = plan.unwritten.empty() && std::ranges::all_of(plan.steps, [](const Step& step) {
                     return step.member != nullptr || step.fallback != nullptr;
                   });
  return plan;
}

}  // namespace weir::detail::avro
