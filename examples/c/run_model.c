// Runs a model on inputs of zeros, prints the shapes of its outputs, and may save it as an engine.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tenon/c_api.h>

static void* zeros(size_t count, size_t size) {
  void* memory = calloc(count > 0 ? count : 1, size);
  if (memory == nullptr) {
    perror("run_model");
    exit(EXIT_FAILURE);
  }
  return memory;
}

// The dimensions that the model leaves free get size 1.
static TenonArray zeros_for(const TenonPort* port) {
  int64_t* shape = zeros(port->rank, sizeof *shape);
  size_t count = 1;
  for (int axis = 0; axis < port->rank; ++axis) {
    shape[axis] = port->shape[axis] < 0 ? 1 : port->shape[axis];
    count *= shape[axis];
  }
  return (TenonArray){.name = port->name,
                      .data = zeros(count, tenon_dtype_size(port->dtype)),
                      .dtype = port->dtype,
                      .rank = port->rank,
                      .shape = shape};
}

static void print_results(const TenonContext* context) {
  const TenonArray* result;
  for (size_t i = 0; (result = tenon_result(context, i)) != nullptr; ++i) {
    printf("%s:", result->name);
    for (int axis = 0; axis < result->rank; ++axis) printf(" %" PRId64, result->shape[axis]);
    putchar('\n');
  }
}

static TenonStatus run(const TenonEngine* engine, TenonError* error) {
  TenonContext* context;
  TenonStatus status = tenon_context_new(engine, &context, error);
  if (status != TENON_OK) return status;

  const size_t count = tenon_input_count(engine);
  TenonArray* inputs = zeros(count, sizeof *inputs);
  for (size_t i = 0; i < count; ++i) inputs[i] = zeros_for(tenon_input(engine, i));

  status = tenon_run(context, inputs, count, nullptr, error);
  if (status == TENON_OK) print_results(context);

  for (size_t i = 0; i < count; ++i) {
    free(inputs[i].data);
    free((void*)inputs[i].shape);
  }
  free(inputs);
  tenon_context_free(context);
  return status;
}

int main(int argc, char** argv) {
  if (argc < 2 || argc > 3) {
    fputs("usage: run_model MODEL [ENGINE_TO_SAVE]\n", stderr);
    return 2;
  }
  TenonEngine* engine;
  TenonError error;
  TenonStatus status = tenon_load(argv[1], nullptr, &engine, &error);
  if (status == TENON_OK) status = run(engine, &error);
  if (status == TENON_OK && argc == 3) status = tenon_save(engine, argv[2], &error);
  if (status != TENON_OK) fprintf(stderr, "%s\n", error.message);
  tenon_engine_free(engine);
  return status == TENON_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
