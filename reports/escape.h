// Users' text stays text in every format.
#pragma once

#include <string>
#include <string_view>

namespace archtune::reports {

/// Valid UTF-8 on one line, with nothing that a terminal obeys or XML forbids.
std::string printable(std::string_view text);
/// For HTML, SVG and XML, in content or in a quoted attribute.
std::string xml_escaped(std::string_view text);
std::string markdown_escaped(std::string_view text);
/// Quoted where needed, and never a formula.
std::string csv_escaped(std::string_view text);

/// In characters.
size_t text_length(std::string_view text);
/// The first `length` characters.
std::string_view text_start(std::string_view text, size_t length);

}  // namespace archtune::reports
