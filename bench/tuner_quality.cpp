// How near the best the cost model, the default search, a random search and the fixed defaults come, on op
// shapes drawn at random.
//
//   tuner_quality PROFILE SEED SHAPES [REFERENCE_TRIALS]
//
// The default search runs first, with an empty cache. The reference search goes on from it. The five choices
// are then timed again in turns, and each one's score is the fastest of those times over its own.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "tuner/graph/node_subject.h"
#include "tuner/tuner.h"
#include "workloads/workload.h"

namespace archtune {
namespace {

class ShapeDraw {
 public:
  explicit ShapeDraw(uint64_t seed) : random_(seed) {}

  /// The families take turns, and products, whose spaces are the largest, take half of them.
  std::string next() {
    const std::array<std::function<std::string()>, 14> families{
        [&] { return linear("linear_q4", size(1, 16)); },
        [&] { return rows("add"); },
        [&] { return linear("linear_q4", size(16, 1024)); },
        [&] { return rows("softmax"); },
        [&] { return linear("linear", size(1, 1024)); },
        [&] { return rows("rms_norm"); },
        [&] { return convolution(false); },
        [&] { return rows("transpose"); },
        [&] { return batched_product(); },
        [&] { return rows("layer_norm"); },
        [&] { return convolution(false); },
        [&] { return rows("silu"); },
        [&] { return convolution(true); },
        [&] { return rows("copy_offset"); }};
    return families.at(drawn_++ % families.size())();
  }

 private:
  /// Even on a log scale. Half of the sizes are left as awkward as they fall.
  int64_t size(int64_t low, int64_t high, int64_t round = 64) {
    const double position = static_cast<double>(random_() >> 11) / (1ULL << 53);
    const int64_t value = std::llround(
        static_cast<double>(low) * std::pow(static_cast<double>(high) / static_cast<double>(low), position));
    return random_() % 2 == 0 && value > round ? value / round * round : value;
  }
  template <typename T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[random_() % values.size()];
  }
  std::string types() { return one_of({"math=f16", "dtype=f16", "math=f16", "math=f32"}); }

  std::string linear(const std::string& op, int64_t m) {
    const int64_t n = size(256, 8192);
    const int64_t k = size(256, 8192) / (op == "linear_q4" ? 32 : 1) * (op == "linear_q4" ? 32 : 1);
    return fmt::format("{}:m={},n={},k={},{}", op, m, n, k, types());
  }
  std::string batched_product() {
    const std::array sizes{size(1, 32), size(32, 1024), size(32, 1024), size(32, 1024)};
    return fmt::format("matmul:batch={},m={},n={},k={},{}", sizes[0], sizes[1], sizes[2], sizes[3], types());
  }
  std::string convolution(bool depthwise) {
    const std::array sizes{size(1, 8), size(7, 112), size(16, 512, 16), size(16, 512, 16)};
    const std::array window{depthwise ? 3 : one_of({1, 3, 3, 5}), one_of({1, 1, 2})};
    return fmt::format("conv2d:batch={},size={},cin={},cout={},kernel={},stride={},groups={},{}", sizes[0],
                       sizes[1], sizes[2], sizes[depthwise ? 2 : 3], window[0], window[1],
                       depthwise ? sizes[2] : 1, types());
  }
  std::string rows(const std::string& op) {
    const int64_t length = size(32, 65536);
    const int64_t count = size(1, std::max<int64_t>((1 << 24) / length, 2));
    return fmt::format("{}:shape={}x{},dtype={}", op, count, length, one_of({"f32", "f16"}));
  }

  std::mt19937_64 random_;
  size_t drawn_ = 0;
};

/// Of a graph of one node, under each choice, timed in turns.
std::vector<Timing> time_choices(const ComputeGraph& graph, std::span<const GraphChoice> choices) {
  const Program& program = graph.program();
  std::vector<std::vector<Placement>> arrangements;
  std::vector<KernelChoice> kernels;
  for (const GraphChoice& choice : choices) {
    const std::vector<Placement> placements = place_blocks(program, graph.device().capabilities(), choice);
    const auto index = std::ranges::find(arrangements, placements) - arrangements.begin();
    if (index == std::ssize(arrangements)) arrangements.push_back(placements);
    kernels.push_back(choice.nodes.at(program.nodes.back().signature).ranges.back().kernel);
    kernels.back().parameters[NodeSubject::kArrangement] = index;
  }
  NodeSubject subject(graph.device(), program, program.nodes.back(), program.largest_sizes(), arrangements);
  subject.set_up();
  // Equal choices share one timing, so that noise cannot part them.
  std::map<KernelChoice, size_t> places;
  std::vector<std::unique_ptr<Contender>> owned;
  std::vector<Contender*> contenders;
  for (const KernelChoice& kernel : kernels) {
    if (!places.try_emplace(kernel, owned.size()).second) continue;
    contenders.push_back(owned.emplace_back(subject.compile(kernel)).get());
    const std::string fault = contenders.back()->find_fault(1);
    if (!fault.empty()) throw std::runtime_error(kernel.text() + ": " + fault);
  }
  const std::vector<Timing> distinct = subject.time(contenders, {.sample_seconds = 1e-3, .min_samples = 15});
  std::vector<Timing> timings;
  timings.reserve(kernels.size());
  for (const KernelChoice& kernel : kernels) timings.push_back(distinct[places[kernel]]);
  return timings;
}

GraphChoice fixed_default(const ComputeGraph& graph) {
  const Node& node = graph.program().nodes.back();
  const OpContext context{graph.device(), graph.program(), node, {}};
  return {.nodes = {{node.signature, {.ranges = {{.kernel = default_choice(node.op->variants(context))}}}}}};
}

void measure_quality(const Profile& profile, uint64_t seed, int shapes, int64_t reference_trials) {
  const std::filesystem::path cache =
      std::filesystem::temp_directory_path() / fmt::format("tuner-quality-{}", std::random_device()());
  const Device device = Device::open({.cache_dir = cache});
  const Tuner tuner(device, profile);
  fmt::print(
      "{}, seed {}\n\n| Shape | Settings | Best, us | Model | Search | Random | Default | Trials | Seconds "
      "|\n"
      "|---|--:|--:|--:|--:|--:|--:|--:|--:|\n",
      device.info().name, seed);
  ShapeDraw draw(seed);
  const WorkloadOptions options;
  std::array<std::vector<double>, 5> columns;
  for (int shape = 0; shape < shapes; ++shape) {
    const std::string label = draw.next();
    const ComputeGraph graph = parse_op_workload(label, options).build(device).graph;
    std::filesystem::remove_all(cache);
    const PlanEntry searched = tuner.tune(graph).entry;
    const Tuning reference = tuner.tune(graph, {.trials = reference_trials});
    std::filesystem::remove_all(cache / "trials");
    const PlanEntry drawn = tuner.tune(graph, {.seed = seed, .strategy = Strategy::random}).entry;
    fmt::print(stderr, "{}", summary_text(reference, true));

    const std::vector<Timing> timings =
        time_choices(graph, std::array{tuner.tune(graph, {.trials = 0}).entry.choice, searched.choice,
                                       drawn.choice, fixed_default(graph), reference.entry.choice});
    const double best = std::ranges::min(timings, {}, &Timing::seconds).seconds;
    fmt::print("| `{}` | {} | {:.1f} |", label, searched.space_size, best * 1e6);
    for (size_t column = 0; column < 4; ++column)
      fmt::print(" {:.2f} |", columns.at(column).emplace_back(best / timings[column].seconds));
    fmt::print(" {} | {:.2f} |\n", searched.trials, columns[4].emplace_back(searched.search_seconds));
    std::fflush(stdout);
  }
  std::filesystem::remove_all(cache);
  fmt::print("| Geometric mean | | | {:.3f} | {:.3f} | {:.3f} | {:.3f} | | {:.2f} |\n",
             geometric_mean(columns[0]), geometric_mean(columns[1]), geometric_mean(columns[2]),
             geometric_mean(columns[3]), geometric_mean(columns[4]));
  fmt::print("| Worst | | | {:.2f} | {:.2f} | {:.2f} | {:.2f} | | {:.2f} |\n", std::ranges::min(columns[0]),
             std::ranges::min(columns[1]), std::ranges::min(columns[2]), std::ranges::min(columns[3]),
             std::ranges::max(columns[4]));
}

}  // namespace
}  // namespace archtune

int main(int argc, char** argv) try {
  if (argc < 4 || std::stoi(argv[3]) < 1)
    throw std::runtime_error("Usage: tuner_quality PROFILE SEED SHAPES [REFERENCE_TRIALS]");
  archtune::measure_quality(archtune::load_profile(argv[1]), std::stoull(argv[2]), std::stoi(argv[3]),
                            argc > 4 ? std::stoll(argv[4]) : 500);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
