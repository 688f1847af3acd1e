#include "workloads/onnx/import.h"

#include <ranges>

#include "support/hash.h"
#include "vkbackend/graph/placement.h"
#include "workloads/onnx/call.h"
#include "workloads/onnx/inputs.h"

namespace archtune::onnx {
namespace {

/// How the values of a model are used further on.
struct Uses {
  /// Those that shapes, axes or weights are made from.
  std::set<std::string> at_import;
  /// Those that reach a convolution with their layout unchanged.
  std::set<std::string> as_images;
};

Uses trace_uses(const Model& model) {
  const std::set<std::string_view> shape_only{"Shape", "Size", "EyeLike"};
  const std::set<std::string_view> keeps_layout{"Add", "Sub", "Mul", "Div", "Cast", "Identity", "Pad"};
  Uses uses;
  for (const ModelNode& node : model.nodes | std::views::reverse) {
    const auto makes_one_of = [&](const std::set<std::string>& names) {
      return std::ranges::any_of(node.outputs, [&](const std::string& name) { return names.contains(name); });
    };
    const Converter* converter = find_converter(node.op);
    const bool folded = makes_one_of(uses.at_import) && !shape_only.contains(node.op);
    const bool image = node.op == "Conv" || (keeps_layout.contains(node.op) && makes_one_of(uses.as_images));
    for (size_t index = 0; converter != nullptr && index < node.inputs.size(); ++index) {
      if (node.inputs[index].empty()) continue;
      if (folded || (index < converter->inputs.size() && converter->inputs[index] == 'k'))
        uses.at_import.insert(node.inputs[index]);
      if (image) uses.as_images.insert(node.inputs[index]);
    }
  }
  return uses;
}

std::set<std::string> missing_from(const Model& model) {
  std::set<std::string> missing = model.unsupported;
  for (const ModelNode& node : model.nodes) {
    for (std::string& lack : missing_for(node, model.opset)) missing.insert(std::move(lack));
  }
  return missing;
}

[[noreturn]] void refuse(const Model& model, const std::set<std::string>& missing) {
  std::string list;
  for (const std::string& lack : missing) list += "\n  " + lack;
  throw Unsupported(
      "{}: it needs what archtune lacks:{}\nExport it without these; docs/models.md lists the supported ops.",
      model.path.string(), list);
}

/// Puts the file's name on an error. What is missing matters more, and may well be the error's cause.
template <typename Work>
auto explained(const Model& model, std::set<std::string>& missing, const Work& work) {
  try {
    auto result = work();
    if (missing.empty()) return result;
  } catch (const Unsupported& lack) {
    missing.insert(lack.what());
  } catch (const InputError& error) {
    if (missing.empty()) throw InputError("{}: {}", model.path.string(), error.what());
  }
  refuse(model, missing);
}

class Importer {
 public:
  Importer(const Device& device, const Model& model, const WorkloadOptions& options,
           std::set<std::string>& missing)
      : model_(model),
        options_(options),
        missing_(missing),
        dimensions_(choose_dimensions(model, options)),
        graph_(device),
        scope_(model, Builder(graph_, options.dtype, options.math.value_or(ops::Math::exact))) {}

  BuiltWorkload run() && {
    // Constants come first, so that an op can look ahead at those of the nodes after it.
    for (const ModelNode& node : model_.nodes) {
      const auto is_ready = [&](const std::string& name) {
        return name.empty() || scope_.values.contains(name);
      };
      if (std::ranges::all_of(node.inputs, is_ready)) convert(node);
    }
    for (const auto& [name, dimension] : dimensions_) add_dimension(name, dimension);
    const Uses uses = trace_uses(model_);
    for (const ModelInput& input : model_.inputs) add_input(input, uses);
    for (const ModelNode& node : model_.nodes) convert(node);
    for (const std::string& name : model_.outputs) add_output(name);
    if (!missing_.empty()) return {std::move(graph_)};
    graph_.set_identity(canonical_name(model_, dimensions_, options_), content_);
    // Refuses what cannot fit before inputs of that size are drawn.
    place_blocks(graph_.program(), graph_.device().capabilities(), {});
    auto inputs = input_values();
    return {std::move(graph_), std::move(inputs)};
  }

 private:
  void add_dimension(const std::string& name, const Dimension& dimension) {
    sizes_[name] = dimension.current;
    if (dimension.range.min == dimension.range.max) return;
    const SymInt symint = graph_.add_symint(name, dimension.range);
    graph_.set_symint(symint, dimension.current);
    sizes_[name] = symint;
  }

  void add_input(const ModelInput& input, const Uses& uses) {
    Shape shape;
    for (const auto& dim : input.shape) {
      const auto* name = std::get_if<std::string>(&dim);
      shape.push_back(name != nullptr ? sizes_.at(*name) : std::get<int64_t>(dim));
    }
    const auto given = options_.inputs.find(input.name);
    if (!uses.at_import.contains(input.name)) {
      // An image goes up as it is: the host would take longer to turn and narrow it than a network takes to
      // run.
      const bool is_image = shape.size() == 4 && uses.as_images.contains(input.name);
      const DType stored = scope_.builder.storage_of(input.type);
      Tensor tensor = graph_.add_input(input.name, is_image ? info_of(input.type).dtype : stored, shape);
      graph_.set_label(input.name);
      if (is_image) tensor = ops::cast(graph_, ops::packed_along(graph_, tensor, 1), stored);
      scope_.values.insert_or_assign(input.name, Value(input.type, tensor));
    } else if (given != options_.inputs.end()) {
      check_value(input, given->second, std::nullopt);
      const Array array = Array::of(given->second);
      scope_.values.insert_or_assign(input.name, scope_.builder.cast(array, input.type));
      content_ = fingerprint(content_ + std::string(array.bytes()));
    } else if (missing_.empty()) {
      throw InputError(
          "A shape, an axis or a weight comes from input '{0}', so its value is needed now. Add --input "
          "{0}=FILE.npy.",
          input.name);
    }
  }

  /// Goes on after a node that it cannot take, to find all the others too.
  void convert(const ModelNode& node) {
    if (!scope_.done.insert(&node).second || !missing_for(node, model_.opset).empty()) return;
    graph_.set_label(node.name);
    try {
      Call call(scope_, node);
      // Patterns look back only at nodes whose inputs exist, and so cannot run in circles.
      for (size_t index = 0; index < node.inputs.size(); ++index) {
        if (call.has_input(index)) call.input(index);
      }
      const Value result = find_converter(node.op)->convert(call);
      call.set_output(0, result);
    } catch (const Unsupported& lack) {
      missing_.insert(fmt::format("{} ({})", node.op, lack.what()));
    } catch (const InputError& error) {
      if (missing_.empty())
        throw InputError("{} node '{}': {}{}", node.op, node.name, error.what(), legend_for(error.what()));
    }
  }

  /// The graph's messages know a SymInt only by its number.
  std::string legend_for(std::string_view message) const {
    std::string legend;
    for (const auto& [name, size] : sizes_) {
      if (!size.is_constant() && message.find(size.text()) != std::string_view::npos)
        legend += fmt::format(" Here {0} is {1}; --dim {1}=N would fix its size.", size.text(), name);
    }
    return legend;
  }

  void add_output(const std::string& name) {
    const auto found = scope_.values.find(name);
    if (found == scope_.values.end())
      throw InputError("Nothing makes its output '{}'. Export the model again.", name);
    const Value& value = found->second;
    graph_.set_label(name);
    const Tensor tensor = scope_.builder.tensor(value);
    // What the model itself has in fp16 need not stay wide.
    graph_.add_output(name, value.type() == Type::f16
                                ? ops::cast(graph_, tensor, scope_.builder.storage_of(Type::f16))
                                : tensor);
  }

  std::map<std::string, HostTensor> input_values() const {
    std::map<std::string, HostTensor> values;
    const std::map<int, int64_t>& limits = scope_.builder.index_limits();
    for (const ModelInput& input : model_.inputs) {
      const auto named = std::ranges::find(graph_.program().inputs, input.name, &NamedTensor::name);
      if (named == graph_.program().inputs.end()) continue;
      const Tensor* tensor = &named->tensor;
      const auto limit =
          limits.contains(tensor->block) ? std::optional(limits.at(tensor->block)) : std::nullopt;
      const auto given = options_.inputs.find(input.name);
      if (given != options_.inputs.end()) {
        check_value(input, given->second, limit);
        values[input.name] = given->second.as(tensor->dtype);
      } else {
        values[input.name] =
            sample_value(input, tensor->dtype, extents_at(tensor->shape, graph_.sizes()), limit);
      }
    }
    return values;
  }

  const Model& model_;
  const WorkloadOptions& options_;
  std::set<std::string>& missing_;
  Dimensions dimensions_;
  std::map<std::string, Size> sizes_;
  std::string content_ = model_.fingerprint;
  ComputeGraph graph_;
  Scope scope_;
};

}  // namespace

BuiltWorkload import_model(const Device& device, const Model& model, const WorkloadOptions& options) {
  std::set<std::string> missing = missing_from(model);
  return explained(model, missing, [&] { return Importer(device, model, options, missing).run(); });
}

Workload model_workload(const std::string& path, const WorkloadOptions& options) {
  const auto model = std::make_shared<const Model>(load_model(path));
  std::set<std::string> missing = missing_from(*model);
  const std::string name = explained(
      *model, missing, [&] { return canonical_name(*model, choose_dimensions(*model, options), options); });
  return {path, name,
          [model, &options](const Device& device) { return import_model(device, *model, options); }};
}

}  // namespace archtune::onnx
