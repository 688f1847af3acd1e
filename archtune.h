// The whole library. An app that only ships a plan needs just vkbackend/, and links archtune::vkbackend.
#pragma once

#include "formats/npy.h"
#include "formats/plan.h"
#include "formats/profile.h"
#include "gpuinfo/gpuinfo.h"
#include "support/error.h"
#include "tuner/tune_kernel.h"
#include "tuner/tuner.h"
#include "vkbackend/device/device.h"
#include "vkbackend/device/limits_report.h"
#include "vkbackend/ops/ops.h"
#include "workloads/onnx/import.h"
