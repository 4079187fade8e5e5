#pragma once

#include "cuda/run/workspace.h"

namespace tenon::cuda {

/// Runs the steps in one line, several times, and returns the seconds of each: from the moment when
/// its inputs are ready to the moment when the next one's are. The outputs are as after one run.
std::vector<double> time_steps(const Executable& executable, const Addresses& addresses,
                               Factory& factory, GpuWorkspace& workspace);

StepRecord record_of(const Step& step, const Factory& factory, double seconds);

}  // namespace tenon::cuda
