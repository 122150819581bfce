#include "agent/stack/debug_files.h"

#include <zlib.h>

#include <climits>
#include <cstring>
#include <filesystem>
#include <vector>

#include "agent/base/files.h"

namespace loopwatch::stack {
namespace {

constexpr std::string_view kDebugRoot = "/usr/lib/debug";
constexpr std::uint64_t kMaxChecksummedBytes = 1 << 30;
constexpr std::uint64_t kChecksumChunkBytes = 1 << 16;

std::vector<std::string> PlacesOfBuildId(const std::string& id) {
  if (id.size() < 4) return {};
  return {std::string(kDebugRoot) + "/.build-id/" + id.substr(0, 2) + "/" + id.substr(2) +
          ".debug"};
}

bool HasChecksum(const StableFile& file, std::uint32_t expected) {
  if (file.size() > kMaxChecksummedBytes) return false;
  uLong checksum = 0;
  for (std::uint64_t offset = 0; offset < file.size(); offset += kChecksumChunkBytes) {
    const std::string chunk = file.ReadText(offset, kChecksumChunkBytes);
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(chunk.data()), chunk.size());
  }
  return checksum == expected;
}

std::optional<DebugFile> FirstThatFits(const ProcDir& process,
                                       const std::vector<std::string>& places,
                                       const std::function<bool(const ElfFile&)>& fits) {
  for (const std::string& place : places) {
    if (auto elf = OpenElf(process, place, fits)) return DebugFile{std::move(*elf), place};
  }
  return std::nullopt;
}

}  // namespace

std::optional<ElfFile> OpenElf(const ProcDir& process, const std::string& path,
                               const std::function<bool(const ElfFile&)>& fits) {
  const ProcDir agent(OpenAt(AT_FDCWD, "/proc/self", O_PATH | O_DIRECTORY));
  for (const ProcDir* viewer : {&process, &agent}) {
    auto elf = ElfFile::From(viewer->OpenFileInRoot(path));
    if (elf && fits(*elf)) return elf;
  }
  return std::nullopt;
}

std::optional<DebugFile> FindDebugFile(const ProcDir& process, const ElfFile& file,
                                       const std::string& path) {
  std::vector<std::string> places = PlacesOfBuildId(file.build_id());
  // A file name, padding and a checksum.
  const std::string link = file.SectionText(".gnu_debuglink", PATH_MAX);
  std::uint32_t checksum = 0;
  if (link.size() > sizeof(checksum) && path.starts_with('/')) {
    std::memcpy(&checksum, &link[link.size() - sizeof(checksum)], sizeof(checksum));
    const std::string name = link.substr(0, link.find('\0'));
    const std::string directory = path.substr(0, path.rfind('/') + 1);
    places.insert(places.end(), {directory + name, directory + ".debug/" + name,
                                 std::string(kDebugRoot) + directory + name});
  }
  return FirstThatFits(process, places, [&](const ElfFile& found) {
    if (found.file().identity() == file.file().identity()) return false;
    return file.build_id().empty() ? HasChecksum(found.file(), checksum)
                                   : found.build_id() == file.build_id();
  });
}

std::optional<DebugFile> FindCommonDebugFile(const ProcDir& process, const ElfFile& file,
                                             const std::string& path) {
  // A path, its terminator and a build id.
  const std::string link = file.SectionText(".gnu_debugaltlink", PATH_MAX);
  const std::size_t end = link.find('\0');
  if (end == std::string::npos) return std::nullopt;
  const std::string id = Hexadecimal(link.substr(end + 1));
  std::vector<std::string> places = PlacesOfBuildId(id);
  places.push_back(std::filesystem::path(path).parent_path() / link.substr(0, end));
  return FirstThatFits(process, places,
                       [&](const ElfFile& found) { return found.build_id() == id; });
}

}  // namespace loopwatch::stack
