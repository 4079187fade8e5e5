#include <tenon/op.h>

TENON_POINTWISE("com.example", "HardSwish", [](auto x) { return x * clamp(x + 3, 0, 6) / 6; });
