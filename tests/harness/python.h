// Independent checks of our files by the distribution's Python, which has NumPy and jsonschema.
#pragma once

#include <fmt/core.h>

#include <cstdlib>

#include "tests/harness/scratch.h"

namespace archtune::testing {

/// Runs `script` in `dir`; true if it exits with 0. Its output goes to the test's.
inline bool python_passes(const ScratchDir& dir, std::string_view script) {
  dir.write("script.py", script);
  return std::system(fmt::format("cd '{}' && /usr/bin/python3 script.py", dir.path().string()).c_str()) == 0;
}

/// Whether `text` is strict JSON that obeys docs/schemas/KIND.schema.json.
inline bool obeys_schema(std::string_view text, std::string_view kind) {
  const ScratchDir dir;
  dir.write("file.json", text);
  return python_passes(dir, fmt::format(R"(
import json, jsonschema, pathlib, sys
def load(path):
    text = pathlib.Path(path).read_text("utf-8").replace("common.schema.json#", "#")
    return json.loads(text, parse_constant=sys.exit)
schema = load("{0}/{1}.schema.json")
schema["$defs"] = load("{0}/common.schema.json")["$defs"]
jsonschema.validate(load("file.json"), schema)
)",
                                        source_path("docs/schemas").string(), kind));
}

}  // namespace archtune::testing
