#pragma once

#include <string_view>

#include "layout/view.h"
#include "tenon/kernels.h"

/// Checks on the caller's tensors. `role` names one in errors.
namespace tenon::kernels {

/// The description with its strides filled in. Throws if it is wrong.
Description checked_input(Description tensor, std::string_view role);
/// It also throws if two elements could share an address.
Description checked_output(Description tensor);

// The rest take checked descriptions.

View view_of(const Description& tensor, BufferId buffer = 0);

/// Throws unless a tensor with any elements could start there.
void check_address(const Description& tensor, const void* address, std::string_view role);

/// False if the two certainly have no byte in common. It sees through tensors that interleave as
/// slices of one array do, such as two ranges of channels.
bool may_overlap(const Description& first, const void* first_address, const Description& second,
                 const void* second_address);

}  // namespace tenon::kernels
