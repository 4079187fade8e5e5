#pragma once

#include "engine/file/image.h"
#include "engine/model.h"
#include "plugin/operator_set.h"

namespace tenon::file {

std::shared_ptr<engine::Model> open(Image image, const plugin::OperatorSet& operators,
                                    std::unique_ptr<Backend> backend, size_t max_plans);

void save(const engine::Model& model, const std::filesystem::path& path, const Metadata& metadata);

}  // namespace tenon::file
