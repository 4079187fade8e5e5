#include "tensorrt/log.h"

#include <atomic>
#include <cstdio>

#include "tensorrt/creator.h"

namespace tenon::hosts::tensorrt {
namespace {

std::atomic<nvinfer1::ILoggerFinder*> logger_finder;

}  // namespace

void log_to(nvinfer1::ILoggerFinder* finder) noexcept {
  logger_finder = finder;
}

void log(nvinfer1::ILogger::Severity severity, const std::string& message) noexcept {
  nvinfer1::ILoggerFinder* finder = logger_finder;
  if (nvinfer1::ILogger* logger = finder != nullptr ? finder->findLogger() : nullptr) {
    return logger->log(severity, message.c_str());
  }
  std::fprintf(stderr, "%s\n", message.c_str());
}

int32_t report(const std::string& title, const std::function<void()>& work) noexcept {
  try {
    work();
    return 0;
  } catch (const std::exception& error) {
    log(nvinfer1::ILogger::Severity::kERROR, title + ": " + error.what());
    return 1;
  }
}

}  // namespace tenon::hosts::tensorrt
