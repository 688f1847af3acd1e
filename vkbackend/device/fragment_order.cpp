#include "vkbackend/device/fragment_order.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "formats/host_tensor.h"
#include "support/error.h"
#include "vkbackend/device/context.h"
#include "vkbackend/device/staging.h"

namespace archtune {
namespace {

std::optional<FragmentOrder> ask_lanes(const Device& device, const MatrixShape& shape) {
  FragmentOrder order{
      .rows = shape.m, .columns = shape.k, .lanes = static_cast<int>(device.capabilities().subgroup_size)};
  const int count = order.rows * order.columns;
  std::vector<float> counting(count);
  std::iota(counting.begin(), counting.end(), 0.0F);
  const HostTensor indices = HostTensor::from({count}, counting, DType::f16);

  const Buffer source(device, std::ssize(indices.bytes));
  const Buffer rebuilt(device, std::ssize(indices.bytes));
  const Buffer held(device, (1 + int64_t{order.lanes} * count) * 4);
  upload(device, source, indices.bytes);
  const Pipeline pipeline(
      device, {.name = "device/fragment_order.comp",
               .defines = {{"ROWS", std::to_string(order.rows)}, {"COLUMNS", std::to_string(order.columns)}},
               .group = {order.lanes, 1, 1},
               .bindings = std::vector(3, BindingKind::storage_buffer),
               .full_subgroups = true});
  const BoundPipeline bound(pipeline, {source, rebuilt, held});
  run_once(device, [&](Commands& commands) { commands.dispatch(bound, {1, 1, 1}); });

  const HostTensor report{DType::i32, {held.size() / 4}, download(device, held)};
  order.elements_per_lane = report.span<int32_t>()[0];
  if (order.elements_per_lane < 1 || order.elements_per_lane > count) return std::nullopt;
  const auto reported = report.span<int32_t>().subspan(1, order.lanes * order.elements_per_lane);
  order.indices.assign(reported.begin(), reported.end());
  // Some GPUs give an element to several lanes, but every element must be somewhere.
  const std::set<int> distinct(reported.begin(), reported.end());
  const bool complete =
      std::ssize(distinct) == count && *distinct.begin() == 0 && *distinct.rbegin() == count - 1;
  return complete && download(device, rebuilt) == indices.bytes ? std::optional(order) : std::nullopt;
}

std::optional<FragmentOrder> find_fragment_order(const Device& device) {
  for (const MatrixShape& shape : device.capabilities().matrix_shapes) {
    if (shape.operand != MatrixType::f16 || shape.accumulator != MatrixType::f32) continue;
    try {
      return ask_lanes(device, shape);
    } catch (const ShaderRejected&) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace

const std::optional<FragmentOrder>& fragment_order(const Device& device) {
  DeviceContext& context = device.context();
  const std::scoped_lock lock(context.fragment_mutex);
  if (!context.fragment_order) context.fragment_order.emplace(find_fragment_order(device));
  return *context.fragment_order;
}

}  // namespace archtune
