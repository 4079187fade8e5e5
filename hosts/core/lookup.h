#pragma once

#include "core/node.h"

namespace tenon::hosts {

/// The site's operator, made to find through `site.lookup` the attributes that it is not given.
op::Definition with_lookup(const Site& site);

}  // namespace tenon::hosts
