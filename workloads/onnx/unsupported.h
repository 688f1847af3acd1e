#pragma once

#include "support/error.h"

namespace archtune::onnx {

/// The model is valid, but needs something that archtune lacks.
class Unsupported : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace archtune::onnx
