#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string_view>

#include "graph/backend.h"

namespace tenon {

/// Weights in the order that a kernel reads them.
using Pack = std::shared_ptr<const Tensor>;

/// One engine's packed weights, shared by its plans. A pack lasts as long as a plan uses it, so the
/// bound on plans bounds this too.
class PackCache {
 public:
  /// The pack of `source` in this `format` and with these `parameters`, which together must
  /// determine it. `make` is called if there is none.
  Pack find(const Tensor& source, std::string_view format, Shape parameters,
            const std::function<Tensor()>& make);

  /// As `Backend::packs` and `Backend::offer`.
  std::vector<PackedWeights> all();
  void offer(PackedWeights pack, std::function<bool()> is_intact);

 private:
  using Key = std::tuple<const void*, Shape, std::string, Shape>;

  struct Entry {
    /// It keeps its source, whose address could otherwise come to mean other weights.
    std::weak_ptr<const PackedWeights> pack;
    /// Keeps a pack that was offered while no plan uses it, which takes no memory of its own.
    std::shared_ptr<const PackedWeights> offered;
    /// Set until that has been checked.
    std::function<bool()> is_intact;

    /// Null if there is no sound pack.
    std::shared_ptr<const PackedWeights> get();
  };

  std::shared_mutex mutex_;
  std::map<Key, Entry, std::less<>> packs_;
  size_t size_after_sweep_ = 0;
};

}  // namespace tenon
