#include <algorithm>

#include "support/error.h"
#include "vkbackend/ops/ops.h"

namespace archtune::ops {

Size Window::positions(int axis, const Size& length) const {
  constexpr int64_t kLargest = 1 << 15;
  const auto [least, most] =
      std::minmax({size[axis], stride[axis], dilation[axis], pad_before[axis] + 1, pad_after[axis] + 1});
  if (least < 1 || most > kLargest) {
    throw InputError(
        "The window {} makes no sense. Keep its size, stride and dilation from 1, and its padding from 0, to "
        "{}.",
        text(), kLargest);
  }
  const Size room = length + pad_before[axis] + pad_after[axis] - (size[axis] - 1) * dilation[axis] - 1;
  if (room.max() < 0)
    throw InputError("The window {} is larger than an image of {} pixels. Shrink it, or pad more.", text(),
                     length.max());
  return larger(room / stride[axis] + 1, 0);
}

std::string Window::text() const {
  const auto pair = [](const std::array<int64_t, 2>& values) {
    return values[0] == values[1] ? std::to_string(values[0]) : fmt::format("{}x{}", values[0], values[1]);
  };
  std::string text = fmt::format("kernel={},stride={},pad={}", pair(size), pair(stride), pair(pad_before));
  if (pad_after != pad_before) text += "+" + pair(pad_after);
  return dilation == Window{}.dilation ? text : text + ",dilation=" + pair(dilation);
}

}  // namespace archtune::ops
