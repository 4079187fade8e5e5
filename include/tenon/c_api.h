/* Engines, for C and for languages that call it. Tenon::tenon and Tenon::runtime both have these.
 *
 * - Nothing unwinds across a call. A function that can fail returns a status, and describes any but
 *   TENON_OK in `error`, which may be null.
 * - Pointers that are passed in need last only for the call.
 * - A struct that starts with its own size may grow at its end in later releases. The caller sets
 *   `struct_size` of those that it passes in; a field that is left at zero has its default. */
#ifndef TENON_C_API_H
#define TENON_C_API_H

/* NOLINTBEGIN(modernize-*): this is C. */

#include "tenon/op/abi.h" /* TenonStatus, TenonError, TenonDType and TenonDevice */

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Such as "0.1.0". */
const char* tenon_version(void);

/* Bytes per element, or 0 if this is no type. */
size_t tenon_dtype_size(TenonDType dtype);

/* Engines */

/* A model, ready to run on one device. Any number of threads may use it. */
typedef struct TenonEngine TenonEngine;

/* As tenon::Options in tenon/engine.h. */
typedef struct TenonOptions {
  size_t struct_size;
  const char* device;
  const char* precision;
  int32_t threads;
  /* Paths of shared libraries of operators. */
  const char* const* plugins;
  size_t plugin_count;
} TenonOptions;

/* Opens an engine file, or reads and optimises a model. `options` may be null. After a failure
 * `*engine` is null. */
TenonStatus tenon_load(const char* path, const TenonOptions* options, TenonEngine** engine,
                       TenonError* error);
TenonStatus tenon_load_bytes(const void* bytes, size_t count, const TenonOptions* options,
                             TenonEngine** engine, TenonError* error);

/* Takes null too. The engine's contexts stay usable. */
void tenon_engine_free(TenonEngine* engine);

/* Writes an engine file, atomically. It holds the packed weights of all that has been run, and of
 * all whose shapes are fixed. */
TenonStatus tenon_save(const TenonEngine* engine, const char* path, TenonError* error);

/* An input or output of a model. */
typedef struct TenonPort {
  size_t struct_size;
  const char* name;
  TenonDType dtype;
  int32_t rank;
  /* -1 where the size is free. */
  const int64_t* shape;
  /* There, the symbol or formula that gives it, such as "batch". Null elsewhere. */
  const char* const* symbols;
} TenonPort;

/* Ports are in the model's order. These give null for an index or a key that it lacks, and else
 * what lasts as long as the engine. */
size_t tenon_input_count(const TenonEngine* engine);
size_t tenon_output_count(const TenonEngine* engine);
const TenonPort* tenon_input(const TenonEngine* engine, size_t index);
const TenonPort* tenon_output(const TenonEngine* engine, size_t index);
const char* tenon_metadata(const TenonEngine* engine, const char* key);

/* Running */

/* One caller's working memory and latest results, for one thread at a time. */
typedef struct TenonContext TenonContext;

/* After a failure `*context` is null. */
TenonStatus tenon_context_new(const TenonEngine* engine, TenonContext** context, TenonError* error);

/* Takes null too. */
void tenon_context_free(TenonContext* context);

/* A dense row-major array for the port of this name. Never grows. */
typedef struct TenonArray {
  const char* name;
  void* data;
  TenonDType dtype;
  int32_t rank;
  const int64_t* shape;
  TenonDevice device;
  int32_t device_index;
} TenonArray;

typedef struct TenonRunOptions {
  size_t struct_size;
  /* The caller's memory for some or all outputs, of their types and shapes. */
  const TenonArray* buffers;
  size_t buffer_count;
  /* The cudaStream_t on which arrays on a GPU are ready and results are wanted. */
  void* stream;
  /* After so many seconds the run fails before its next plan, such as a loop's next turn. */
  double timeout;
} TenonRunOptions;

/* Reads the inputs where they are, and computes every output. `options` may be null. The context
 * still works after a failure. */
TenonStatus tenon_run(TenonContext* context, const TenonArray* inputs, size_t input_count,
                      const TenonRunOptions* options, TenonError* error);

/* The output of this index from the latest run, or null if there is none or that run failed. It
 * lasts until the context's next run ends, so its elements may be an input of that. */
const TenonArray* tenon_result(const TenonContext* context, size_t index);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*) */

#endif
