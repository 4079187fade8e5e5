/* A plugin in C. VERSION is that of the interface; DOMAIN and NAME are for its one operator. */

#include <tenon/op/abi.h>

static TenonStatus trace(void* self, const TenonTracer* tracer, const TenonTraced* inputs,
                         int32_t count, const TenonAttributes* attributes, TenonTraced* result,
                         TenonError* error) {
  (void)self;
  (void)attributes;
  return tracer->apply(tracer->host, TENON_NEGATE, inputs, count, result, error);
}

/* As a later release might extend it. */
static const struct {
  TenonOperator known;
  int64_t unknown;
} kNegate = {{sizeof kNegate, DOMAIN, NAME, 1, 0, NULL, trace, NULL}, -1};

const TenonPlugin* tenon_plugin(void) {
  static const TenonOperator* const kOperators[] = {&kNegate.known};
  static const TenonPlugin kPlugin = {sizeof kPlugin, VERSION, 1, kOperators};
  return &kPlugin;
}
