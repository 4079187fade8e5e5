#include "libraries/tensorrt/logger.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>

#include "tensorrt/creator.h"

namespace tenon::tensorrt {
namespace {

constexpr size_t kMostLines = 32;

class Logger final : public nvinfer1::ILogger, public nvinfer1::ILoggerFinder {
 public:
  Logger() { hosts::tensorrt::log_to(this); }

  nvinfer1::ILogger* findLogger() override { return this; }

  void log(Severity severity, const char* message) noexcept override {
    if (severity > Severity::kWARNING) return;
    const std::scoped_lock lock(mutex_);
    if (lines_.size() == kMostLines) lines_.pop_front();
    lines_.emplace_back(severity == Severity::kWARNING ? "warning: " : "error: ") += message;
    ++count_;
  }

  uint64_t count() const { return count_; }

  std::string since(uint64_t start) const {
    const std::scoped_lock lock(mutex_);
    std::string text;
    const size_t wanted = std::min<size_t>(count_ - start, lines_.size());
    for (size_t i = lines_.size() - wanted; i < lines_.size(); ++i) text += "\n  " + lines_[i];
    return text;
  }

 private:
  mutable std::mutex mutex_;
  std::deque<std::string> lines_;
  std::atomic<uint64_t> count_ = 0;
};

Logger& instance() {
  // Never freed: TensorRT may log while static objects are destroyed.
  static Logger& made = *new Logger();
  return made;
}

}  // namespace

nvinfer1::ILogger& logger() {
  return instance();
}

Transcript::Transcript() : start_(instance().count()) {}

std::string Transcript::failure(std::string_view action) const {
  const std::string lines = instance().since(start_);
  return "TensorRT could not " + std::string(action) + (lines.empty() ? "" : ":" + lines);
}

}  // namespace tenon::tensorrt
