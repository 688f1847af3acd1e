#include "tuner/trials/journal.h"

#include <fstream>
#include <sstream>

#include "support/hash.h"

namespace archtune {
namespace {

constexpr size_t kChecksumDigits = 8;

std::string line_checksum(std::string_view fields) { return fingerprint(fields).substr(0, kChecksumDigits); }

}  // namespace

std::vector<Journal::Record> Journal::read() const {
  std::vector<Record> records;
  std::ifstream file(path_, std::ios::binary);
  for (std::string line; std::getline(file, line);) {
    if (line.size() <= kChecksumDigits || !line.starts_with(line_checksum(line.substr(kChecksumDigits))))
      continue;
    std::istringstream fields(line.substr(kChecksumDigits + 1) + '\t');
    Record& record = records.emplace_back();
    for (std::string field; std::getline(fields, field, '\t');) record.push_back(field);
  }
  return records;
}

void Journal::append(const Record& record) const {
  if (path_.empty()) return;
  std::string fields;
  for (const std::string& field : record) {
    fields += '\t';
    for (const char letter : field) fields += letter == '\t' || letter == '\n' ? ' ' : letter;
  }
  std::error_code ignored;
  std::filesystem::create_directories(path_.parent_path(), ignored);
  // One write, so that two writers' lines do not mix. The line end comes first, to close a torn line.
  std::ofstream(path_, std::ios::binary | std::ios::app) << '\n' + line_checksum(fields) + fields;
}

}  // namespace archtune
