#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include "tenon/tensor.h"

namespace tenon::cpu {

/// Weights in the order that a kernel reads them.
using Pack = std::shared_ptr<const Tensor>;

/// One engine's packed weights, shared by its plans. A pack lasts as long as a plan uses it, so the
/// bound on plans bounds this too.
class PackCache {
 public:
  /// The pack of `source` in this `format`, a literal, and with these `parameters`, which together
  /// must determine it. `make` is called if there is none.
  Pack find(const Tensor& source, std::string_view format, Shape parameters,
            const std::function<Tensor()>& make);

 private:
  using Key = std::tuple<const void*, Shape, std::string_view, Shape>;

  std::mutex mutex_;
  std::map<Key, std::weak_ptr<const Tensor>> packs_;
  size_t size_after_sweep_ = 0;
};

}  // namespace tenon::cpu
