#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace archtune {

/// Everything the library throws. A message names the subject, the cause and the next step.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// Bad usage or a bad file: exit code 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// No device, or the device failed: exit code 3.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// The device is gone or hung. Nothing made from it works any more; open a new one.
class DeviceLost : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// One shader was refused by glslang, the device's limits or the driver. The device still works.
class ShaderRejected : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

}  // namespace archtune
