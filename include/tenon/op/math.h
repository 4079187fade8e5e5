#pragma once

#include <algorithm>
#include <concepts>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tenon/dtype.h"
#include "tenon/op/status.h"

/// The arithmetic of pointwise operators. Its functions are found without naming the namespace.
namespace tenon::math {

/// A value inside a pointwise function. Arithmetic on it computes nothing, but tells the host what
/// to compute. A plain number takes the type of the value that it meets; other mixed types throw.
class Traced {
 public:
  /// The host's recorder, which is null once the function has returned.
  using Trace = std::shared_ptr<const TenonTracer*>;

  Traced(double value)  // NOLINT(google-explicit-constructor)
      : Traced([value](const Trace& trace, const Ids& /*operands*/) {
          return ask(trace, &TenonTracer::real, value);
        }) {}
  template <std::integral T>
  Traced(T value)  // NOLINT(google-explicit-constructor)
      : Traced([value](const Trace& trace, const Ids& /*operands*/) {
          return ask(trace, &TenonTracer::integer, static_cast<int64_t>(value));
        }) {}
  Traced(Trace trace, TenonTraced id) : trace_(std::move(trace)), id_(id) {}

  static Traced apply(TenonOperation operation, const std::vector<Traced>& operands) {
    return record(operands, [operation](const Trace& trace, const Ids& ids) {
      return ask(trace, &TenonTracer::apply, operation, ids.data(),
                 static_cast<int32_t>(ids.size()));
    });
  }

  /// To an integer type, a float truncates towards zero and saturates.
  Traced cast(DType dtype) const {
    return record({*this}, [dtype](const Trace& trace, const Ids& ids) {
      return ask(trace, &TenonTracer::cast, ids[0], static_cast<TenonDType>(dtype));
    });
  }

  DType dtype() const {
    if (!trace_) throw InvalidError("a plain number has no type until it meets a traced value");
    return static_cast<DType>(ask<TenonDType>(trace_, &TenonTracer::dtype, id_));
  }

  /// The host's name for the value.
  TenonTraced id_in(const Trace& trace) const {
    Recorded recorded;
    return id_in(trace, recorded);
  }

  template <std::same_as<bool> T>
  explicit operator T() const {
    static_assert(sizeof(T) == 0,
                  "a traced value cannot decide an if, a loop, ?:, && or ||, since it stands for "
                  "all elements at once: use where(condition, a, b), & and |");
    return false;
  }

 private:
  using Ids = std::vector<TenonTraced>;
  using Record = std::function<TenonTraced(const Trace&, const Ids& operands)>;

  struct Deferred {
    std::vector<Traced> operands;
    Record record;
    int depth;
  };
  using Recorded = std::map<const Deferred*, TenonTraced>;

  explicit Traced(Record record, const std::vector<Traced>& plain_operands = {}) {
    // Recording and destroying it both recurse.
    constexpr int kDeepest = 1000;
    int depth = 0;
    for (const Traced& operand : plain_operands) {
      depth = std::max(depth, operand.deferred_->depth + 1);
    }
    if (depth > kDeepest) {
      throw InvalidError("more than " + std::to_string(kDeepest) +
                         " steps in a row involve no input: compute them with ordinary numbers");
    }
    deferred_ = std::make_shared<Deferred>(Deferred{plain_operands, std::move(record), depth});
  }

  TenonTraced id_in(const Trace& trace, Recorded& recorded) const {
    if (trace_) {
      if (trace_ != trace) fail_stale();
      return id_;
    }
    if (!recorded.contains(deferred_.get())) {
      const Ids ids = ids_in(trace, deferred_->operands, recorded);
      recorded[deferred_.get()] = deferred_->record(trace, ids);
    }
    return recorded[deferred_.get()];
  }

  static Ids ids_in(const Trace& trace, const std::vector<Traced>& values, Recorded& recorded) {
    Ids ids;
    ids.reserve(values.size());
    for (const Traced& value : values) ids.push_back(value.id_in(trace, recorded));
    return ids;
  }

  [[noreturn]] static void fail_stale() {
    throw InvalidError("a traced value was used outside the call that it belongs to");
  }

  template <class Result = TenonTraced, class Member, class... Arguments>
  static Result ask(const Trace& trace, Member member, Arguments... arguments) {
    const TenonTracer* tracer = *trace;
    if (tracer == nullptr) fail_stale();
    Result result{};
    op::detail::call(tracer->*member, tracer->host, arguments..., &result);
    return result;
  }

  static Traced record(const std::vector<Traced>& operands, Record record) {
    for (const Traced& operand : operands) {
      if (!operand.trace_) continue;
      Recorded recorded;
      return {operand.trace_, record(operand.trace_, ids_in(operand.trace_, operands, recorded))};
    }
    return Traced(std::move(record), operands);
  }

  Trace trace_;
  TenonTraced id_ = 0;
  /// Plain numbers, and arithmetic on them alone, are recorded when they meet a traced value.
  std::shared_ptr<const Deferred> deferred_;
};

#define TENON_UNARY(function, operation)    \
  inline Traced function(const Traced& x) { \
    return Traced::apply(operation, {x});   \
  }
#define TENON_BINARY(function, operation)                    \
  inline Traced function(const Traced& a, const Traced& b) { \
    return Traced::apply(operation, {a, b});                 \
  }

TENON_UNARY(operator-, TENON_NEGATE)
TENON_UNARY(operator!, TENON_NOT)
TENON_UNARY(abs, TENON_ABS)
TENON_UNARY(floor, TENON_FLOOR)
TENON_UNARY(ceil, TENON_CEIL)
TENON_UNARY(round, TENON_ROUND)
TENON_UNARY(sqrt, TENON_SQRT)
TENON_UNARY(exp, TENON_EXP)
TENON_UNARY(log, TENON_LOG)
TENON_UNARY(sin, TENON_SIN)
TENON_UNARY(cos, TENON_COS)
TENON_UNARY(tanh, TENON_TANH)
TENON_UNARY(erf, TENON_ERF)
TENON_UNARY(sigmoid, TENON_SIGMOID)
TENON_BINARY(operator+, TENON_ADD)
TENON_BINARY(operator-, TENON_SUBTRACT)
TENON_BINARY(operator*, TENON_MULTIPLY)
TENON_BINARY(operator/, TENON_DIVIDE)
TENON_BINARY(operator&, TENON_AND)
TENON_BINARY(operator|, TENON_OR)
TENON_BINARY(operator^, TENON_XOR)
TENON_BINARY(operator<<, TENON_SHIFT_LEFT)
TENON_BINARY(operator>>, TENON_SHIFT_RIGHT)
TENON_BINARY(operator==, TENON_EQUAL)
TENON_BINARY(operator<, TENON_LESS)
TENON_BINARY(operator<=, TENON_LESS_EQUAL)
TENON_BINARY(remainder, TENON_REMAINDER)
TENON_BINARY(pow, TENON_POW)
TENON_BINARY(min, TENON_MIN)
TENON_BINARY(max, TENON_MAX)

#undef TENON_UNARY
#undef TENON_BINARY

inline Traced operator!=(const Traced& a, const Traced& b) {
  return !(a == b);
}
inline Traced operator>(const Traced& a, const Traced& b) {
  return b < a;
}
inline Traced operator>=(const Traced& a, const Traced& b) {
  return b <= a;
}
inline Traced& operator+=(Traced& a, const Traced& b) {
  return a = a + b;
}
inline Traced& operator-=(Traced& a, const Traced& b) {
  return a = a - b;
}
inline Traced& operator*=(Traced& a, const Traced& b) {
  return a = a * b;
}
inline Traced& operator/=(Traced& a, const Traced& b) {
  return a = a / b;
}

inline Traced cast(const Traced& x, DType dtype) {
  return x.cast(dtype);
}

inline Traced clamp(const Traced& x, const Traced& low, const Traced& high) {
  return min(max(x, low), high);
}

inline Traced where(const Traced& condition, const Traced& yes, const Traced& no) {
  return Traced::apply(TENON_SELECT, {condition, yes, no});
}

}  // namespace tenon::math
