#include "registry/module.hpp"

#include <boost/dll/shared_library.hpp>

#include "registry/registry.hpp"

namespace trellis {

const void* load_module(const std::string& name) {
  const boost::dll::shared_library library(
      installation_root() / ("lib/trellis/lib" + name + ".so"),
      static_cast<boost::dll::load_mode::type>(RTLD_NOW | RTLD_NODELETE));
  return &library.get<const char>(name);
}

}  // namespace trellis
