#include "vkbackend/device/staging.h"

#include <algorithm>

#include "support/error.h"

namespace archtune {

Staging::Staging(const Device& device, Resource resource, MemoryUse direction)
    : mapped_(device, size_of(resource), direction), resource_(std::move(resource)), direction_(direction) {}

Staging::Staging(const Buffer& mapped, Resource resource, MemoryUse direction)
    : mapped_(mapped.slice(0, size_of(resource))), resource_(std::move(resource)), direction_(direction) {}

void Staging::write(const ByteWriter& writer) const {
  writer(mapped_.mapped());
  mapped_.flush();
}

std::span<const std::byte> Staging::read() const {
  mapped_.invalidate();
  return mapped_.mapped();
}

void Staging::record(Commands& commands, int64_t bytes) const {
  if (bytes == 0) return;
  const auto* buffer = std::get_if<Buffer>(&resource_);
  const int64_t size = buffer != nullptr ? std::min(bytes, mapped_.size()) : mapped_.size();
  if (direction_ == MemoryUse::upload) {
    commands.copy(mapped_.slice(0, size), resource_);
  } else {
    commands.copy(buffer != nullptr ? buffer->slice(0, size) : resource_, mapped_);
  }
}

void upload(const Device& device, const Resource& resource, const ByteWriter& writer) {
  const Staging staging(device, resource, MemoryUse::upload);
  staging.write(writer);
  run_once(device, [&](Commands& commands) { staging.record(commands); });
}

void upload(const Device& device, const Resource& resource, std::span<const std::byte> bytes) {
  if (std::ssize(bytes) > size_of(resource)) {
    throw InputError("{} bytes do not fit in a resource of {}. Use a larger one.", bytes.size(),
                     size_of(resource));
  }
  upload(device, resource, [&](std::span<std::byte> mapped) {
    std::fill(std::ranges::copy(bytes, mapped.begin()).out, mapped.end(), std::byte{});
  });
}

std::vector<std::byte> download(const Device& device, const Resource& resource) {
  const Staging staging(device, resource, MemoryUse::download);
  run_once(device, [&](Commands& commands) { staging.record(commands); });
  const auto bytes = staging.read();
  return {bytes.begin(), bytes.end()};
}

}  // namespace archtune
