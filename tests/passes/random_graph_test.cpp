#include <utility>

#include "net.h"

namespace tenon::test {
namespace {

using expr::Op;

/// Grows a graph of four-dimensional values, mostly from its newest one.
class RandomNet : public Net {
 public:
  using Net::Net;

  void check() {
    values_ = {input({free(random.integer(1, 2)), 4, free(random.pick({1, 3, 4})), free(2)})};
    for (int64_t count = random.integer(3, 16); count > 0; --count) {
      const ValueId x = random.chance(0.8) ? values_.back() : any();
      const ValueId y = random.chance() ? arithmetic(x) : random.chance() ? layer(x) : movement(x);
      if (bound(product(builder.shape(y))) <= 600) values_.push_back(y);
    }
    std::vector outputs{values_.back()};
    while (random.chance(0.3)) outputs.push_back(any());
    optimized(outputs, 1e-4);
  }

 private:
  ValueId any() { return values_[random.integer(0, std::ssize(values_) - 1)]; }
  int any_axis() { return static_cast<int>(random.integer(0, 3)); }

  /// A value of the same shape: an earlier one, or a new input.
  ValueId like(ValueId x) {
    for (int attempt = 0; attempt < 4; ++attempt) {
      const ValueId other = any();
      if (builder.shape(other) == builder.shape(x)) return other;
    }
    return input(builder.shape(x));
  }

  ValueId arithmetic(ValueId x) {
    const Op op = random.pick({Op::add, Op::subtract, Op::multiply, Op::max, Op::min});
    switch (random.integer(0, 6)) {
      case 0: return silu(x);
      case 1: return map(op, x, like(x));
      case 2: return map(op, mean(like(x), {any_axis()}), x);
      case 3: return builder.shape(x)[1].is_constant() ? batch_norm(x) : relu(x);
      case 4: return map(Op::divide, x, random.pick({-2.0, 3.0}));
      default: return map(op, x, random.pick({-1.5, 0.25, 2.0}));
    }
  }

  ValueId layer(ValueId x) {
    const Dims shape = builder.shape(x);
    switch (random.integer(0, 7)) {
      case 0: return max_pool(x);
      case 1:
        return upsample(x, random.pick({prim::Resize::Mode::nearest, prim::Resize::Mode::linear}));
      case 2: return softmax(x, any_axis());
      case 3: return matmul(softmax(matmul(x, transpose(like(x), {0, 1, 3, 2})), 3), like(x));
      case 4: return shape[3].is_constant() ? matmul(x, constant({shape[3].value(), 3})) : x;
      default: break;
    }
    if (!shape[1].is_constant()) return x;
    const int64_t pad = random.integer(0, 1);
    const int64_t groups = shape[1].value() % 2 == 0 ? random.pick({1, 1, 2}) : 1;
    return conv(x, random.pick({2, 4, 16}), {2 * pad + 1, pad, 1, groups, random.chance(0.1)});
  }

  ValueId movement(ValueId x) {
    Dims shape = builder.shape(x);
    const int axis = any_axis();
    const int other = any_axis();
    switch (random.integer(0, 5)) {
      case 0: {
        passes::Order order = passes::identity_order(4);
        std::swap(order[axis], order[other]);
        return transpose(x, order);
      }
      case 1: {
        if (shape[axis].is_constant() && shape[axis].value() % 2 == 0) {
          shape[axis] = shape[axis].value() / 2;
          shape[other] = shape[other] * 2;
        } else {
          const Dim moved = std::exchange(shape[axis], 1);
          shape[other] = shape[other] * moved;
        }
        return reshape(x, shape);
      }
      case 2: return concat({x, like(x)}, axis);
      case 3: return concat({slice(x, axis, 0, 1), slice(x, axis, 1, shape[axis] - 1), x}, axis);
      case 4: return slice(x, axis, shape[axis] - 1, shape[axis], -1);
      default: return pad(x, {0, 0, 1, 0}, {0, random.pick({0, 0, 1}), 0, 1});
    }
  }

  std::vector<ValueId> values_;
};

TEST(RandomGraphs, KeepTheirResults) {
  for (uint64_t seed = 0; seed < 1000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomNet(seed % 2 == 1, seed).check();
  }
}

}  // namespace
}  // namespace tenon::test
