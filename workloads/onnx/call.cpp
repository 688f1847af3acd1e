#include "workloads/onnx/call.h"

#include <algorithm>

namespace archtune::onnx {
namespace {

const std::map<std::string_view, Converter>& all_converters() {
  static const auto table = [] {
    std::map<std::string_view, Converter> converters;
    for (const auto list : {elementwise_converters, layout_converters, indexing_converters,
                            product_converters, image_converters, reduction_converters}) {
      for (const Converter& converter : list()) converters.emplace(converter.op, converter);
    }
    return converters;
  }();
  return table;
}

/// Empty if `understood` lets the attribute have this value; else its name, and the value if that is at
/// fault.
std::string attribute_fault(const std::string& understood, const std::string& name,
                            const Attribute& attribute) {
  // The first opsets' hint for working in place.
  const std::string list = " consumed_inputs " + understood + " ";
  if (list.find(" " + name + " ") != std::string::npos) return "";
  const size_t start = list.find(" " + name + "=");
  if (start == std::string::npos) return name;
  const size_t first = start + name.size() + 2;
  const std::string allowed = "|" + list.substr(first, list.find(' ', first) - first) + "|";
  std::string value;
  if (const auto* text = std::get_if<std::string>(&attribute)) value = *text;
  if (const auto* array = std::get_if<Array>(&attribute); array && array->count() == 1)
    value = fmt::format("{}", array->real(0));
  return allowed.find("|" + value + "|") != std::string::npos ? "" : name + "=" + value;
}

/// Attributes are sizes and axes, so that arithmetic on them cannot overflow.
int64_t small_integer(const Size& value, std::string_view attribute) {
  if (value.min() < INT32_MIN || value.max() > INT32_MAX)
    throw InputError("Its {} of {} does not fit int32. Export the model again.", attribute, value.text());
  return value.min();
}

}  // namespace

const Converter* find_converter(std::string_view op) {
  const auto found = all_converters().find(op);
  return found == all_converters().end() ? nullptr : &found->second;
}

std::vector<std::string_view> supported_ops() {
  std::vector<std::string_view> names;
  for (const auto& [name, converter] : all_converters()) names.push_back(name);
  return names;
}

std::vector<std::string> missing_for(const ModelNode& node, int64_t opset) {
  const Converter* converter = find_converter(node.op);
  if (converter == nullptr) return {node.op};
  std::vector<std::string> missing;
  const auto lack = [&](const std::string& what) {
    missing.push_back(fmt::format("{} ({})", node.op, what));
  };
  if (converter->since > 1 && opset < converter->since)
    lack(fmt::format("before opset {}", converter->since));
  for (const auto& [name, attribute] : node.attributes) {
    const std::string fault = attribute_fault(converter->attributes, name, attribute);
    if (!fault.empty()) lack(fault);
  }
  for (size_t index = converter->inputs.size(); converter->inputs != "*" && index < node.inputs.size();
       ++index) {
    if (!node.inputs[index].empty()) lack(fmt::format("input {}", index + 1));
  }
  for (size_t index = converter->outputs; index < node.outputs.size(); ++index) {
    if (!node.outputs[index].empty()) lack(fmt::format("output {}", index + 1));
  }
  return missing;
}

Scope::Scope(const Model& model, Builder builder) : model(model), builder(std::move(builder)) {
  for (const auto& [name, array] : model.initializers) values.emplace(name, array);
  for (const ModelNode& node : model.nodes) {
    for (const std::string& name : node.inputs) readers.emplace(name, &node);
    for (const std::string& name : node.outputs) producers.emplace(name, &node);
  }
  for (const std::string& name : model.outputs) readers.emplace(name, nullptr);
}

const Value& Call::input(size_t index) const {
  if (!has_input(index)) throw InputError("It lacks input {}. Export the model again.", index + 1);
  const auto found = scope_.values.find(node_.inputs[index]);
  if (found == scope_.values.end())
    throw InputError("It reads '{}', which nothing before it makes. Export the model again.",
                     node_.inputs[index]);
  return found->second;
}

std::vector<Value> Call::inputs() const {
  std::vector<Value> values{input(0)};
  for (size_t index = 1; index < node_.inputs.size(); ++index) values.push_back(input(index));
  return values;
}

const Array& Call::known(size_t index) const {
  if (input(index).known() == nullptr) throw Unsupported("input {} computed at run time", index + 1);
  return *input(index).known();
}

double Call::scalar(size_t index) const { return known(index).reshaped({}).real(0); }

const Array* Call::constant(size_t index) const {
  const auto found = has_input(index) ? scope_.values.find(node_.inputs[index]) : scope_.values.end();
  return found == scope_.values.end() ? nullptr : found->second.constant();
}

const Array& Call::array(std::string_view attribute) const {
  const auto found = node_.attributes.find(attribute);
  if (found == node_.attributes.end() || !std::holds_alternative<Array>(found->second))
    throw InputError("It has no numeric attribute '{}'. Export the model again.", attribute);
  return std::get<Array>(found->second);
}

int64_t Call::integer(std::string_view attribute, std::optional<int64_t> fallback) const {
  return fallback && !has(attribute) ? *fallback
                                     : small_integer(array(attribute).reshaped({}).size(0), attribute);
}

double Call::real(std::string_view attribute, double fallback) const {
  return has(attribute) ? array(attribute).reshaped({}).real(0) : fallback;
}

std::string Call::text(std::string_view attribute, std::string_view fallback) const {
  const auto found = node_.attributes.find(attribute);
  const auto* text = found == node_.attributes.end() ? nullptr : std::get_if<std::string>(&found->second);
  return text != nullptr ? *text : std::string(fallback);
}

std::vector<int64_t> Call::integers(std::string_view attribute, std::vector<int64_t> fallback) const {
  if (!has(attribute)) return fallback;
  std::vector<int64_t> values;
  for (const Size& size : array(attribute).sizes()) values.push_back(small_integer(size, attribute));
  return values;
}

Shape Call::sizes(std::string_view attribute, size_t input) const {
  return has_input(input) ? known(input).sizes() : has(attribute) ? array(attribute).sizes() : Shape{};
}

std::vector<int64_t> Call::axes(std::string_view attribute, size_t input, int rank) const {
  std::vector<int64_t> values;
  for (const Size& size : sizes(attribute, input)) {
    const int axis = Tensor{.shape = Shape(rank, 1)}.axis(fixed(size));
    if (std::ranges::count(values, axis) > 0)
      throw InputError("It names axis {} twice. Export the model again.", axis);
    values.push_back(axis);
  }
  return values;
}

void Call::set_output(size_t index, const Value& value) {
  if (wants_output(index) && !scope_.values.emplace(last_->outputs[index], value).second)
    throw InputError("It makes '{}', which already exists. Export the model again.", last_->outputs[index]);
}

std::optional<Call> Call::producer(size_t index, std::string_view op) const {
  const auto found = has_input(index) ? scope_.producers.find(node_.inputs[index]) : scope_.producers.end();
  if (found == scope_.producers.end() || found->second->op != op) return std::nullopt;
  return Call(scope_, *found->second);
}

bool Call::same_input(size_t index, const Call& other, size_t other_index) const {
  return has_input(index) && other.has_input(other_index) &&
         node_.inputs[index] == other.node_.inputs[other_index];
}

std::optional<Call> Call::sole_reader() const {
  const auto [first, last] = scope_.readers.equal_range(last_->outputs[0]);
  if (!wants_output(0) || std::distance(first, last) != 1 || first->second == nullptr ||
      scope_.done.contains(first->second)) {
    return std::nullopt;
  }
  return Call(scope_, *first->second);
}

void Call::absorb(const Call& reader) {
  last_ = &reader.node_;
  scope_.done.insert(last_);
}

}  // namespace archtune::onnx
