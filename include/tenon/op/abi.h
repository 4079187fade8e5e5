/* The C interface between an operator and whatever runs it, the "host".
 *
 * - A struct starts with its own size, and later releases only add to its end. Whoever reads one
 *   checks the size before touching a field that is newer than this version. So lists hold pointers
 *   to structs, never structs.
 * - Nothing unwinds across a call. A function that can fail returns a status, and describes any but
 *   TENON_OK in `error`.
 * - Pointers that are passed in last only for the call, and each side frees what it allocated.
 * - An operator and its instances are used by several threads at once. */
#ifndef TENON_OP_ABI_H
#define TENON_OP_ABI_H

/* NOLINTBEGIN(modernize-*,performance-enum-size): this is C. */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only if something below is removed or changes its meaning. */
#define TENON_ABI_VERSION 1
#define TENON_MAX_RANK 8

/* Errors */

typedef int32_t TenonStatus;
enum {
  TENON_OK = 0,
  TENON_INVALID = 1,     /* the node or its data is wrong */
  TENON_UNSUPPORTED = 2, /* valid, but declined */
  TENON_FAILED = 3
};

/* Never grows. */
typedef struct TenonError {
  char message[1024];
} TenonError;

/* Tensors */

typedef int32_t TenonDType;
enum {
  TENON_F32 = 0,
  TENON_F16,
  TENON_BF16,
  TENON_F64,
  TENON_I8,
  TENON_U8,
  TENON_I16,
  TENON_U16,
  TENON_I32,
  TENON_U32,
  TENON_I64,
  TENON_U64,
  TENON_BOOL
};

typedef int32_t TenonDevice;
enum { TENON_CPU = 0, TENON_CUDA = 1 };

/* real = (stored - zero_point) * scale, with one pair per index of `axis`, or one if that is -1. */
typedef struct TenonQuantization {
  size_t struct_size;
  int32_t axis;
  int64_t count;
  const float* scales;
  const int32_t* zero_points;
} TenonQuantization;

typedef struct TenonTensor {
  size_t struct_size;
  void* data;
  TenonDType dtype;
  int32_t rank;
  /* In the model's order of axes, whatever the layout. Strides count elements. */
  int64_t shape[TENON_MAX_RANK];
  int64_t strides[TENON_MAX_RANK];
  TenonDevice device;
  int32_t device_index;
  const TenonQuantization* quantization; /* or null */
} TenonTensor;

/* Attributes */

enum {
  TENON_ATTRIBUTE_INTEGER = 0, /* one int64_t */
  TENON_ATTRIBUTE_REAL,        /* one float */
  TENON_ATTRIBUTE_TEXT,        /* `count` chars */
  TENON_ATTRIBUTE_INTEGERS,
  TENON_ATTRIBUTE_REALS,
  TENON_ATTRIBUTE_TENSOR /* one TenonTensor, dense and on the CPU */
};

typedef struct TenonAttribute {
  size_t struct_size;
  const char* name;
  int32_t kind;
  int64_t count;
  const void* values;
} TenonAttribute;

typedef struct TenonAttributes {
  size_t struct_size;
  int64_t count;
  const TenonAttribute* const* entries;
  /* Set by a host that cannot list them all, for the names that `entries` lacks. It gives null for
   * an absent one. `kind` is the one wanted, or -1; it settles what the host's format leaves open,
   * such as whether one number is a list. */
  TenonStatus (*find)(void* host, const char* name, int32_t kind, const TenonAttribute** result,
                      TenonError* error);
  void* host;
} TenonAttributes;

/* Pointwise operators: the host records the arithmetic, and runs it as it likes. */

typedef int64_t TenonTraced;

typedef int32_t TenonOperation;
enum {
  /* One operand. */
  TENON_NEGATE = 0,
  TENON_ABS,
  TENON_FLOOR,
  TENON_CEIL,
  TENON_ROUND,
  TENON_SQRT,
  TENON_EXP,
  TENON_LOG,
  TENON_SIN,
  TENON_COS,
  TENON_TANH,
  TENON_ERF,
  TENON_SIGMOID,
  TENON_NOT,
  /* Two, of one type. */
  TENON_ADD,
  TENON_SUBTRACT,
  TENON_MULTIPLY,
  TENON_DIVIDE,
  TENON_REMAINDER,
  TENON_POW,
  TENON_MIN,
  TENON_MAX,
  TENON_AND,
  TENON_OR,
  TENON_XOR,
  TENON_SHIFT_LEFT,
  TENON_SHIFT_RIGHT,
  TENON_EQUAL,
  TENON_LESS,
  TENON_LESS_EQUAL,
  /* A condition and two values. */
  TENON_SELECT
};

typedef struct TenonTracer {
  size_t struct_size;
  void* host;
  /* A plain number takes the type of the value that it meets. */
  TenonStatus (*real)(void* host, double value, TenonTraced* result, TenonError* error);
  TenonStatus (*integer)(void* host, int64_t value, TenonTraced* result, TenonError* error);
  TenonStatus (*apply)(void* host, TenonOperation operation, const TenonTraced* operands,
                       int32_t count, TenonTraced* result, TenonError* error);
  TenonStatus (*cast)(void* host, TenonTraced value, TenonDType dtype, TenonTraced* result,
                      TenonError* error);
  TenonStatus (*dtype)(void* host, TenonTraced value, TenonDType* result, TenonError* error);
} TenonTracer;

/* Shape rules: expressions of dimensions, made before any size is known. */

typedef int64_t TenonDim;

typedef struct TenonDimBuilder {
  size_t struct_size;
  void* host;
  TenonStatus (*constant)(void* host, int64_t value, TenonDim* result, TenonError* error);
  /* TENON_ADD, _SUBTRACT, _MULTIPLY, _MIN, _MAX, or _DIVIDE, which rounds down. */
  TenonStatus (*apply)(void* host, TenonOperation operation, TenonDim a, TenonDim b,
                       TenonDim* result, TenonError* error);
  /* A size from 0 to `most` that only a run finds. It can be a dimension of outputs, but no
   * operand of `apply`. */
  TenonStatus (*sized_by_run)(void* host, TenonDim most, TenonDim* result, TenonError* error);
  /* Gives 1 and sets `value` if the dimension is known already, and 0 otherwise. */
  int32_t (*known)(void* host, TenonDim dim, int64_t* value);
} TenonDimBuilder;

typedef struct TenonType {
  size_t struct_size;
  TenonDType dtype;
  int32_t rank;
  TenonDim shape[TENON_MAX_RANK];
  const TenonQuantization* quantization; /* or null */
} TenonType;

/* Kernels */

typedef struct TenonNode {
  size_t struct_size;
  TenonDevice device;
  const TenonAttributes* attributes;
  const TenonDimBuilder* dims;
  int32_t input_count;
  /* Null for an input that is left out. */
  const TenonType* const* inputs;
  /* Per input, its elements on the CPU if it is a weight, and otherwise null. */
  const TenonTensor* const* constants;
} TenonNode;

/* Tensors are dense in the layout that their kernel asked for. */
typedef int32_t TenonLayout;
enum {
  TENON_ROW_MAJOR = 0,
  TENON_CHANNELS_LAST = 1 /* axis 1 is stored innermost; from rank 3 on */
};

/* Takes the answers of `validate`. */
typedef struct TenonSignature {
  size_t struct_size;
  void* host;
  TenonStatus (*add_output)(void* host, const TenonType* type, TenonLayout layout,
                            TenonError* error);
  TenonStatus (*set_input_layout)(void* host, int32_t input, TenonLayout layout, TenonError* error);
  /* Lets the host give that output the memory of that input, if they have one type and layout. */
  TenonStatus (*allow_in_place)(void* host, int32_t output, int32_t input, TenonError* error);
} TenonSignature;

/* What `configure` fills in, over the host's defaults. */
typedef struct TenonConfiguration {
  size_t struct_size;
  /* The work is this many units, which may run in any order and at the same time. Default 1. */
  int64_t units;
  /* Scratch memory for each call of `run`, on its device and aligned to 64 bytes. Default 0. */
  int64_t workspace_bytes;
  /* Goes to `run`, and at last to `release`. */
  void* prepared;
} TenonConfiguration;

typedef struct TenonTensors {
  size_t struct_size;
  int32_t input_count;
  int32_t output_count;
  /* Null for an input that is left out. */
  const TenonTensor* const* inputs;
  /* A dimension that a run sizes is at its most, and such an output has no data. */
  const TenonTensor* const* outputs;
} TenonTensors;

typedef struct TenonRun {
  size_t struct_size;
  const TenonTensors* tensors;
  /* The window: units `begin` to `end` - 1. It is the whole of the work on a GPU, and where a run
   * sizes outputs. */
  int64_t begin;
  int64_t end;
  void* workspace;
  /* On a GPU, the cudaStream_t on which to queue the work. */
  void* stream;
  /* On a CPU, the widest vectors to use, in bytes. 0 leaves that to the kernel. */
  int32_t vector_bytes;
  void* host;
  /* To be called once for each output that a run sizes. */
  TenonStatus (*allocate)(void* host, int32_t output, const int64_t* shape, int32_t rank,
                          const TenonTensor** result, TenonError* error);
} TenonRun;

typedef struct TenonWriter {
  size_t struct_size;
  void* host;
  TenonStatus (*write)(void* host, const void* bytes, size_t count, TenonError* error);
} TenonWriter;

typedef struct TenonKernel {
  size_t struct_size;
  /* Bit 1 << device is set for each device that it runs on. */
  uint32_t devices;
  /* Whether `run` on a GPU only queues work on its stream, so that a CUDA graph can capture it. */
  int32_t capturable;
  /* Checks a node and states its outputs, with no side effects. It is called again, with all
   * dimensions known, before each `configure`. */
  TenonStatus (*validate)(void* self, const TenonNode* node, const TenonSignature* signature,
                          TenonError* error);
  /* Once per node. `state` is what `save` wrote, or null the first time. */
  TenonStatus (*init)(void* self, const TenonNode* node, const void* state, size_t state_bytes,
                      void** instance, TenonError* error);
  /* Once per set of shapes, of which several are in use at a time. The tensors have no data. */
  TenonStatus (*configure)(const void* instance, const TenonTensors* tensors,
                           TenonConfiguration* configuration, TenonError* error);
  TenonStatus (*run)(const void* instance, const void* prepared, const TenonRun* run,
                     TenonError* error);
  /* The last three may be null. */
  TenonStatus (*save)(const void* instance, const TenonWriter* writer, TenonError* error);
  void (*release)(void* prepared);
  void (*destroy)(void* instance);
} TenonKernel;

/* Operators and plugins */

typedef struct TenonOperator {
  size_t struct_size;
  const char* domain;
  const char* name;
  /* It serves this version of its domain and later ones, until another definition takes over. */
  int64_t version;
  /* Whether it means to take the place of an operator that the host has. */
  int32_t replaces_builtin;
  /* Passed to `trace`, `validate` and `init`. */
  void* self;
  /* Exactly one of `trace` and `kernel` is set. */
  TenonStatus (*trace)(void* self, const TenonTracer* tracer, const TenonTraced* inputs,
                       int32_t count, const TenonAttributes* attributes, TenonTraced* result,
                       TenonError* error);
  const TenonKernel* kernel;
} TenonOperator;

typedef struct TenonPlugin {
  size_t struct_size;
  int32_t abi_version;
  int64_t operator_count;
  const TenonOperator* const* operators;
} TenonPlugin;

/* A plugin exports one function of this name and type. The result lasts while it is loaded. */
#define TENON_PLUGIN_ENTRY "tenon_plugin"
typedef const TenonPlugin* (*TenonPluginEntry)(void);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*,performance-enum-size) */

#endif
