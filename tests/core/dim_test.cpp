#include <cmath>

#include "core/helpers.h"

namespace tenon::test {
namespace {

class DimTest : public testing::Test {
 protected:
  const Symbol height_ = Symbol::fresh("H");
  const Symbol width_ = Symbol::fresh("W");
  const Dim h_{height_};
  const Dim w_{width_};

  Dim at(const Dim& dim, int64_t height, int64_t width) const {
    return dim.substitute({{height_.id, height}, {width_.id, width}});
  }

  /// A formula, and its value in plain arithmetic at each point of a grid of heights and widths.
  struct Formula {
    Dim dim;
    Shape values;
  };
  static constexpr int64_t kSide = 9;

  Formula random_formula(Random& random, int depth) const {
    if (depth == 0) {
      const int64_t kind = random.integer(0, 2);
      const int64_t constant = random.integer(-4, 6);
      Formula leaf{Dims{h_, w_, constant}[kind]};
      for (int64_t i = 0; i < kSide * kSide; ++i) {
        leaf.values.push_back(Shape{i / kSide, i % kSide, constant}[kind]);
      }
      return leaf;
    }
    const Formula a = random_formula(random, depth - 1);
    Formula b = random_formula(random, static_cast<int>(random.integer(0, depth - 1)));
    const auto combine = [&](const Dim& dim, auto operation) {
      Formula result{dim, a.values};
      std::ranges::transform(a.values, b.values, result.values.begin(), operation);
      return result;
    };
    switch (random.integer(0, 6)) {
      case 0: return combine(a.dim + b.dim, std::plus{});
      case 1: return combine(a.dim - b.dim, std::minus{});
      case 2: return combine(a.dim * b.dim, std::multiplies{});
      case 3: return combine(min(a.dim, b.dim), std::ranges::min);
      case 4: return combine(max(a.dim, b.dim), std::ranges::max);
      default: break;
    }
    if (std::ranges::contains(b.values, 0)) {
      b.dim = random.pick({-3, 2, 3, 4, 8});
      b.values.assign(a.values.size(), b.dim.value());
    }
    return combine(floor_divide(a.dim, b.dim), [](int64_t x, int64_t y) {
      return static_cast<int64_t>(std::floor(static_cast<double>(x) / static_cast<double>(y)));
    });
  }
};

TEST_F(DimTest, AgreesWithIntegerArithmetic) {
  Random random(1);
  for (int round = 0; round < 1500; ++round) {
    const Formula a = random_formula(random, static_cast<int>(random.integer(1, 4)));
    const Formula b = random_formula(random, 1);
    const bool non_negative = a.dim.is_non_negative();
    const bool different = differ(a.dim, b.dim);
    for (int64_t i = 0; i < kSide * kSide; ++i) {
      ASSERT_EQ(at(a.dim, i / kSide, i % kSide), a.values[i]) << a.dim.to_string();
      ASSERT_TRUE(!non_negative || a.values[i] >= 0) << a.dim.to_string();
      ASSERT_TRUE(!different || a.values[i] != b.values[i]) << a.dim.to_string();
    }
    const int64_t height = random.integer(0, kSide - 1);
    const Dim partial = a.dim.substitute({{height_.id, height}});
    ASSERT_EQ(partial.substitute({{width_.id, 5}}), a.values[height * kSide + 5]);
  }
}

TEST_F(DimTest, SimplifiesConvolutionSizes) {
  const auto halve = [](const Dim& size) { return floor_divide(size + 2 - 3, 2) + 1; };
  EXPECT_EQ(floor_divide(h_ + 2 - 3, 1) + 1, h_);
  EXPECT_EQ(halve(h_), floor_divide(h_ + 6 - 7, 2) + 1);
  EXPECT_EQ(halve(halve(halve(h_))), ceil_divide(h_, 8));
  EXPECT_EQ(halve(2 * h_), h_);
  EXPECT_EQ(floor_divide(6 * h_ + 4 * w_ + 9, 4), h_ + w_ + 2 + floor_divide(h_, 2));
}

TEST_F(DimTest, DividesProductsExactly) {
  const Dim batch = symbolic("batch");
  const Dim rows = floor_divide(h_ - 3, 2);
  EXPECT_EQ(floor_divide(batch * 64 * h_ * w_, batch * 64), h_ * w_);
  EXPECT_EQ(floor_divide(batch * 64 * rows * (w_ - 2), rows * batch * 16), 4 * w_ - 8);
  EXPECT_EQ(floor_divide(batch * h_, batch * 2), floor_divide(h_, 2));
}

TEST_F(DimTest, DecidesMinimaWhereTheOrderIsProvable) {
  EXPECT_EQ(min(h_, h_ + w_), h_);
  EXPECT_EQ(max(h_, 0), h_);
  EXPECT_EQ(min(floor_divide(h_, 2), h_), floor_divide(h_, 2));
  EXPECT_EQ(max(h_ - min(h_, 8), 0), h_ - min(h_, 8));
  EXPECT_EQ(min(min(h_, w_), h_), min(w_, h_));
  EXPECT_NE(min(h_, 8), h_);
}

TEST_F(DimTest, SurvivesTheEndsOfInt64) {
  EXPECT_EQ(min(h_ * w_ + 5, INT64_MAX), h_ * w_ + 5);
  EXPECT_EQ(max(h_ - 1, INT64_MIN), h_ - 1);
  EXPECT_EQ(max(h_ + INT64_MIN, -1), -1);
  EXPECT_EQ(at(ceil_divide(h_, INT64_MAX), 7, 0), 1);
  EXPECT_EQ(at(min(h_ + w_, 10), INT64_MAX, 3), 10);
  EXPECT_TRUE(fails_with("64 bits", [&] { return h_ * INT64_MAX * 2; }));
  EXPECT_TRUE(fails_with("64 bits", [&] { at(h_ * w_, INT64_MAX, 2); }));
  EXPECT_TRUE(fails_with("zero", [&] { at(floor_divide(h_, w_), 1, 0); }));
}

TEST_F(DimTest, BroadcastsForEveryLegalBinding) {
  const Dim both = broadcast(h_, w_);
  for (const int64_t size : {0, 1, 5}) {
    EXPECT_EQ(at(both, size, size), size);
    EXPECT_EQ(at(both, size, 1), size);
    EXPECT_EQ(at(both, 1, size), size);
  }
  EXPECT_EQ(broadcast(w_, both), both);
  EXPECT_EQ(broadcast(h_, 4), 4);
  EXPECT_EQ(broadcast(h_, 2 * w_), 2 * w_);
  EXPECT_EQ(broadcast(min(h_, 512), h_), h_);
}

TEST_F(DimTest, BroadcastsManySymbols) {
  Dim all = h_;
  Bindings ones;
  for (int i = 0; i < 64; ++i) {
    const Symbol symbol = Symbol::fresh("n");
    all = broadcast(all, Dim(symbol));
    ones[symbol.id] = 1;
  }
  EXPECT_EQ(all.substitute(ones), h_);
  EXPECT_EQ(broadcast(h_, broadcast(min(h_, 512), floor_divide(h_ + 1, 2))), h_);
}

TEST_F(DimTest, StopsBeforeAFormulaExplodes) {
  EXPECT_TRUE(fails_with<UnsupportedError>("too complex", [&] {
    Dim dim = h_;
    for (int i = 0; i < 100; ++i) dim = min(dim * w_, dim + symbolic("n"));
  }));
}

TEST_F(DimTest, Prints) {
  EXPECT_EQ((2 * h_ * w_ - w_ - 3).to_string(), "-W + 2*H*W - 3");
  EXPECT_EQ(floor_divide(h_ + 1, 2).to_string(), "floor((H + 1)/2)");
  EXPECT_TRUE(fails_with<UnsupportedError>("dimension H", [&] { h_.value(); }));
}

}  // namespace
}  // namespace tenon::test
