// What the converter of an ONNX op is given, and the table of converters.
#pragma once

#include <algorithm>

#include "workloads/onnx/builder.h"
#include "workloads/onnx/model.h"
#include "workloads/onnx/unsupported.h"

namespace archtune::onnx {

/// The state of one import.
struct Scope {
  Scope(const Model& model, Builder builder);

  const Model& model;
  Builder builder;
  std::map<std::string, Value> values;
  std::map<std::string, const ModelNode*> producers;
  /// A graph output counts as a reader that is null.
  std::multimap<std::string, const ModelNode*> readers;
  /// Converted, or absorbed into another.
  std::set<const ModelNode*> done;
};

/// One node on its way into the graph. A missing or malformed input or attribute throws InputError.
class Call {
 public:
  Call(Scope& scope, const ModelNode& node)
      : build(scope.builder), scope_(scope), node_(node), last_(&node) {}

  Builder& build;

  const std::string& op() const { return node_.op; }
  int64_t opset() const { return scope_.model.opset; }

  bool has_input(size_t index) const { return index < node_.inputs.size() && !node_.inputs[index].empty(); }
  const Value& input(size_t index) const;
  std::vector<Value> inputs() const;
  Tensor tensor(size_t index) const { return build.tensor(input(index)); }
  /// An input that must be known at import.
  const Array& known(size_t index) const;
  /// The one element of such an input.
  double scalar(size_t index) const;

  bool has(std::string_view attribute) const { return node_.attributes.contains(attribute); }
  const Array& array(std::string_view attribute) const;
  int64_t integer(std::string_view attribute, std::optional<int64_t> fallback = std::nullopt) const;
  double real(std::string_view attribute, double fallback) const;
  std::string text(std::string_view attribute, std::string_view fallback) const;
  /// The enumerator at the position of the attribute's value in `names`; by default the first.
  template <typename Enum>
  Enum choice(std::string_view attribute, std::initializer_list<std::string_view> names) const {
    return static_cast<Enum>(std::ranges::find(names, text(attribute, *names.begin())) - names.begin());
  }
  std::vector<int64_t> integers(std::string_view attribute, std::vector<int64_t> fallback = {}) const;
  /// What older opsets give as an attribute and newer ones as an input. Empty if it has neither.
  Shape sizes(std::string_view attribute, size_t input) const;
  /// Like `sizes`, each counted from the front of `rank` axes.
  std::vector<int64_t> axes(std::string_view attribute, size_t input, int rank) const;

  size_t output_count() const { return node_.outputs.size(); }
  bool wants_output(size_t index) const {
    return index < last_->outputs.size() && !last_->outputs[index].empty();
  }
  void set_output(size_t index, const Value& value);

  // Looking around, to recognise several nodes as one op.

  /// The node that makes an input, if it is an `op`.
  std::optional<Call> producer(size_t index, std::string_view op) const;
  bool same_input(size_t index, const Call& other, size_t other_index) const;
  /// Null unless the input has been converted and is constant.
  const Array* constant(size_t index) const;
  /// The one node that reads the first output, if that is read just once.
  std::optional<Call> sole_reader() const;
  /// Takes over the sole reader: its outputs become this call's.
  void absorb(const Call& reader);

 private:
  Scope& scope_;
  const ModelNode& node_;
  const ModelNode* last_;
};

struct Converter {
  std::string_view op;
  /// Gives the first output.
  Value (*convert)(Call&);
  /// A letter for each: `v` is any value, `k` must be known at import. "*" is any number of values.
  std::string_view inputs = "v";
  /// Those that it understands, as "name" or "name=this|that", with spaces between.
  std::string attributes;
  /// The oldest opset in which the op means what it does now.
  int since = 1;
  size_t outputs = 1;
};

/// Null for an unsupported op.
const Converter* find_converter(std::string_view op);
std::vector<std::string_view> supported_ops();
/// What archtune lacks for this node, such as "Resize (antialias=1)".
std::vector<std::string> missing_for(const ModelNode& node, int64_t opset);

std::vector<Converter> elementwise_converters();
std::vector<Converter> layout_converters();
std::vector<Converter> indexing_converters();
std::vector<Converter> product_converters();
std::vector<Converter> image_converters();
std::vector<Converter> reduction_converters();

/// Recognises a Div or Mul as the end of a layer norm or RMS norm that an exporter spelled out.
std::optional<Value> spelled_out_norm(Call& call);
/// A BatchNormalization as a scale and a bias for each channel.
std::pair<Value, Value> batch_norm_affine(const Call& call);

}  // namespace archtune::onnx
