#include "formats/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

#include "support/error.h"
#include "support/files.h"
#include "support/numbers.h"

namespace archtune {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr int64_t kMaxNpyBytes = 16 * kGiB;
constexpr size_t kMaxNpyRank = 32;
/// By DType.
constexpr std::array<std::string_view, 4> kNpyTypes{"f4", "f2", "i4", "b1"};

struct NpyArray {
  /// Kind and size, such as "f4".
  std::string_view type;
  size_t item_size = 0;
  bool big_endian = false;
  bool fortran_order = false;
  Extents shape;
  std::string_view data;
};

[[noreturn]] void reject_npy(std::string_view name, std::string_view cause) {
  throw InputError("{}: {}. Save one array of floats, integers or booleans with numpy.save.", name, cause);
}

std::string_view without_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

// The rest of the header, from the value of `key` on.
std::string_view header_value(std::string_view header, std::string_view key, std::string_view name) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) reject_npy(name, fmt::format("its header has no '{}'", key));
  return without_spaces(header.substr(colon + 1));
}

Extents parse_shape(std::string_view text, std::string_view name) {
  Extents shape;
  if (!text.starts_with('(')) reject_npy(name, "its shape is not a tuple");
  double elements = 1;
  for (text = without_spaces(text.substr(1)); !text.starts_with(')');) {
    int64_t extent = -1;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), extent).ptr;
    if (extent < 0) reject_npy(name, "its shape is not a tuple of sizes");
    shape.push_back(extent);
    elements *= static_cast<double>(std::max<int64_t>(extent, 1));
    if (shape.size() > kMaxNpyRank || elements > kMaxNpyBytes) {
      reject_npy(name, fmt::format("its shape passes the limits of {} axes and {} elements", kMaxNpyRank,
                                   kMaxNpyBytes));
    }
    text.remove_prefix(std::min(text.find_first_not_of("L, ", end - text.data()), text.size()));
  }
  return shape;
}

NpyArray parse_header(std::string_view bytes, std::string_view name) {
  if (bytes.starts_with("PK")) reject_npy(name, "it is an .npz archive, not an .npy file");
  if (!bytes.starts_with(kNpyMagic)) reject_npy(name, "it is not an .npy file");
  if (bytes.size() < 12) reject_npy(name, "it is cut short");
  const int version = static_cast<unsigned char>(bytes[6]);
  if (version < 1 || version > 3)
    reject_npy(name, fmt::format("it has the unknown .npy version {}", version));
  const size_t start = version == 1 ? 10 : 12;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[8], start - 8);
  if (length > bytes.size() - start) reject_npy(name, "it is cut short");
  const std::string_view header = bytes.substr(start, length);

  std::string_view descr = header_value(header, "descr", name);
  if (descr.size() < 4 || descr[0] == '[') reject_npy(name, "it holds records, not plain numbers");
  descr = descr.substr(1, descr.find(descr[0], 1) - 1);
  constexpr std::array<std::string_view, 12> kReadable{"f2", "f4", "f8", "i1", "i2", "i4",
                                                       "i8", "u1", "u2", "u4", "u8", "b1"};
  if (descr.empty() || std::ranges::find(kReadable, descr.substr(1)) == kReadable.end()) {
    reject_npy(name, fmt::format("its type '{:.16}' is not supported", descr));
  }
  return {.type = descr.substr(1),
          .item_size = static_cast<size_t>(descr[2] - '0'),
          .big_endian = descr[0] == '>',
          .fortran_order = header_value(header, "fortran_order", name).starts_with("True"),
          .shape = parse_shape(header_value(header, "shape", name), name),
          .data = bytes.substr(start + length)};
}

double npy_element(const NpyArray& array, int64_t index) {
  std::array<char, 8> raw{};
  std::memcpy(raw.data(), &array.data[index * array.item_size], array.item_size);
  if (array.big_endian) std::reverse(raw.begin(), raw.begin() + array.item_size);
  const auto bits = std::bit_cast<uint64_t>(raw);
  if (array.type[0] == 'f') {
    if (array.item_size == 2) return float_from_half(static_cast<uint16_t>(bits));
    return array.item_size == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                                : std::bit_cast<double>(bits);
  }
  if (array.type[0] != 'i') return static_cast<double>(bits);
  const size_t unused = 64 - 8 * array.item_size;
  return static_cast<double>(static_cast<int64_t>(bits << unused) >> unused);
}

// Row-major position of the column-major element `index`.
int64_t row_major_index(const Extents& shape, int64_t index) {
  int64_t position = 0;
  for (const int64_t extent : shape) {
    position = position * extent + index % extent;
    index /= extent;
  }
  return position;
}

}  // namespace

HostTensor parse_npy(std::string_view bytes, std::string_view name) {
  const NpyArray array = parse_header(bytes, name);
  const int64_t count = element_count(array.shape);
  if (array.data.size() != count * array.item_size) {
    reject_npy(name, fmt::format("its shape {} needs {} bytes of data, and it has {}",
                                 shape_text(array.shape), count * array.item_size, array.data.size()));
  }
  const auto* native = std::ranges::find(kNpyTypes, array.type);
  const DType converted = array.type[0] == 'f' ? DType::f32 : DType::i32;
  HostTensor tensor = HostTensor::zeros(
      native == kNpyTypes.end() ? converted : static_cast<DType>(native - kNpyTypes.begin()), array.shape);
  if (native != kNpyTypes.end() && !array.big_endian && !array.fortran_order) {
    std::ranges::copy(std::as_bytes(std::span(array.data)), tensor.bytes.begin());
    return tensor;
  }
  for (int64_t i = 0; i < count; ++i) {
    const double value = npy_element(array, i);
    const bool fits = tensor.dtype == DType::i32
                          ? value >= -0x1p31 && value < 0x1p31
                          : std::isfinite(static_cast<float>(value)) == std::isfinite(value);
    if (!fits) {
      throw InputError("{}: the value {} does not fit {}. Scale or clip the array first.", name, value,
                       name_of(tensor.dtype));
    }
    tensor.set(array.fortran_order ? row_major_index(array.shape, i) : i, value);
  }
  return tensor;
}

HostTensor load_npy(const std::filesystem::path& path) {
  // A large file of another kind is refused without reading it.
  if (const std::string head = read_head(path); !head.empty()) parse_header(head, path.string());
  return parse_npy(read_file(path, kMaxNpyBytes), path.string());
}

void save_npy(const std::filesystem::path& path, const HostTensor& tensor) {
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  tensor.dtype == DType::boolean ? '|' : '<', kNpyTypes.at(static_cast<size_t>(tensor.dtype)),
                  fmt::join(tensor.shape, ", "), tensor.shape.size() == 1 ? "," : "");
  // NumPy starts the data on a multiple of 64 bytes.
  header.resize(round_up(std::ssize(header) + 11, 64) - 11, ' ');
  header += '\n';
  std::string bytes(kNpyMagic);
  bytes += {1, 0, static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
  bytes += header;
  bytes.append(tensor.span<char>().begin(), tensor.span<char>().end());
  write_file_atomically(path, bytes);
}

}  // namespace archtune
