#include "reports/escape.h"

#include <algorithm>
#include <cctype>

#include "formats/json_file.h"

namespace archtune::reports {
namespace {

bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

bool in_word(std::string_view text, size_t at) {
  return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
}

}  // namespace

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; }))
    return std::string(text);
  // A file's name may be any bytes; the JSON writer replaces what is not UTF-8.
  std::string clean = JsonView::parse(json_quoted(text), "text").text();
  for (size_t at = 0; at < clean.size(); ++at) {
    const std::string_view next = std::string_view(clean).substr(at, 3);
    const bool control = static_cast<unsigned char>(next[0]) < ' ' || next[0] == '\x7f';
    const bool upper_control = next >= "\xc2\x80" && next < "\xc2\xa0";
    const bool forbidden = next == "\xef\xbf\xbe" || next == "\xef\xbf\xbf";
    if (control || upper_control || forbidden) clean.replace(at, control ? 1 : upper_control ? 2 : 3, " ");
  }
  return clean;
}

std::string xml_escaped(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  constexpr std::array kEntities{"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string escaped;
  for (const char letter : printable(text)) {
    const size_t special = kSpecial.find(letter);
    if (special == std::string_view::npos)
      escaped += letter;
    else
      escaped += kEntities.at(special);
  }
  return escaped;
}

std::string markdown_escaped(std::string_view text) {
  const std::string clean = printable(text);
  std::string escaped;
  for (size_t at = 0; at < clean.size(); ++at) {
    const char letter = clean[at];
    if (letter == '<' || letter == '>' || letter == '&') {
      escaped += xml_escaped({&letter, 1});
      continue;
    }
    const bool special = letter == '_'
                             ? !in_word(clean, at - 1) || !in_word(clean, at + 1)
                             : std::string_view("\\`*[]|~$#").find(letter) != std::string_view::npos;
    if (special) escaped += '\\';
    escaped += letter;
    // GitHub turns these into mentions and links even after a backslash, but not across a zero-width space.
    if (letter == '@' || letter == '#' || clean.compare(at, 3, "://") == 0) escaped += "&#8203;";
  }
  return escaped;
}

std::string csv_escaped(std::string_view text) {
  std::string clean = printable(text);
  const size_t first = clean.find_first_not_of(' ');
  if (first != std::string::npos && clean.find_first_of("=+-@") == first) clean.insert(0, "'");
  if (clean.find_first_of(",;\"") == std::string::npos) return clean;
  std::string quoted = "\"";
  for (const char letter : clean) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

size_t text_length(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_character);
}

std::string_view text_start(std::string_view text, size_t length) {
  size_t end = 0;
  while (end < text.size() && (continues_character(text[end]) || length-- > 0)) ++end;
  return text.substr(0, end);
}

}  // namespace archtune::reports
