#pragma once

#include "cpu/plan/stages/weight_packs.h"

namespace tenon::cpu {

/// A layer's weights as a matrix. Its rows are *runs* of the input's channels: the taps, or what
/// Winograd's transform makes of them.
struct WeightMatrix {
  const Filter& filter;
  /// The filter's taps, and the input channels of a group.
  Extent window;
  int64_t outputs = 0;
  int64_t runs = 0;
  /// As for `PackCache::find`.
  std::string_view format;
  Shape parameters;
  /// Writes a panel as the dot kernel reads it.
  std::function<void(const Panel&, std::byte*)> fill;
};

/// What a product is asked to do: about `rows` rows at once, of `runs` runs each.
struct Workload {
  int64_t rows = 0;
  int64_t runs = 0;
  int64_t depth = 0;
  int64_t columns = 0;
  /// Whether many inputs are likely to be 0.
  bool is_sparse = false;
  /// Whether a block of rows fits in L2 once each has a copy of all its runs.
  bool fits_copied = true;
};

/// A way to multiply rows by packed weights, and the cycles that it takes for each row.
struct Method {
  enum class Kind : uint8_t { plain, paired, sparse, half };

  Kind kind = Kind::plain;
  double cycles = 0;
  /// The part of those that does not depend on the columns.
  double preparation_cycles = 0;
};

/// What the plain kernel spends on a row of one group.
double plain_cycles(int64_t depth, int64_t columns, const Machine& machine,
                    DType packed = DType::f32);

/// For floats in one group.
Method best_method(const Workload& work, const Machine& machine);

/// That of `direct_stage`, for each pixel.
Method direct_method(const Layer& layer, const Filter& filter, const Machine& machine);

/// Packed weights, and the kernel that reads them. Only the plain method takes calls whose runs are
/// not those of the matrix.
class Product {
 public:
  virtual ~Product() = default;

  const std::vector<Panel>& panels() const { return panels_; }
  int64_t bytes() const { return static_cast<int64_t>(pack_->bytes()); }
  /// For the `weights` and `prefetch` of a call.
  virtual std::span<const std::byte> weights(const Panel& panel, Interval runs) const;

  /// Makes the call's rows ready for all panels, in scratch memory that is aligned to a cache line.
  virtual void prepare(const DotCall& /*call*/, std::byte* /*scratch*/) const {}
  virtual int64_t scratch_bytes(int64_t /*rows*/, int64_t /*runs*/) const { return 0; }
  virtual void multiply(const DotCall& call, std::byte* scratch) const = 0;

 protected:
  explicit Product(int64_t runs) : runs_(runs) {}

  std::vector<Panel> panels_;
  Pack pack_;
  /// From this byte on, the pack holds [panel][run], with so many bytes for each column of a run.
  int64_t first_byte_ = 0;
  int64_t runs_;
  int64_t run_bytes_ = 0;
};

class PlainProduct : public Product {
 public:
  PlainProduct(const WeightMatrix& matrix, const Machine& machine, PackCache& packs);

  void multiply(const DotCall& call, std::byte* /*scratch*/) const override { dot_(call); }

 private:
  void (*dot_)(const DotCall&);
};

/// Passes the call's rows, while they are in L1, over one run of neighbouring panels, as for a
/// position of Winograd's transform. It writes whole vectors from `out` on.
void multiply_position(const Product& product, std::span<const Panel> panels, int64_t run,
                       DotCall call, void* out, std::byte* scratch);

std::unique_ptr<Product> make_product(Method::Kind kind, const WeightMatrix& matrix,
                                      const Machine& machine, PackCache& packs);

// The other methods. Each has nothing to offer where it cannot run.

std::optional<Method> paired_method(const Workload& work, const Machine& machine);
std::unique_ptr<Product> paired_product(const WeightMatrix& matrix, const Machine& machine,
                                        PackCache& packs);
std::optional<Method> sparse_method(const Workload& work, const Machine& machine);
std::unique_ptr<Product> sparse_product(const WeightMatrix& matrix, const Machine& machine,
                                        PackCache& packs);
std::optional<Method> half_method(const Workload& work, const Machine& machine);
std::unique_ptr<Product> half_product(const WeightMatrix& matrix, const Machine& machine,
                                      PackCache& packs);

}  // namespace tenon::cpu
