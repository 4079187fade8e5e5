"""The operators that ONNX Runtime's optimisers write, against ONNX Runtime."""

import numpy as np
import pytest

from op_cases import Case, each_case, i64, integers, noise, rng


def i32(values):
    return np.array(values, np.int32)


def case(call, inputs, weights=None, outputs="y", **options):
    body = f"{outputs} = com.microsoft.{call}"
    names = tuple(name for name in outputs.split(", ") if name != '""')
    name = f"{call} {[array.shape for array in inputs.values()]}"
    return Case(name, 17, body, inputs, weights or {}, outputs=names, by_runtime=True, **options)


TOKENS = {"x": noise(2, 5, 32)}
GAINS = {"g": noise(32), "b": noise(32), "c": noise(32)}
PROJECTION = {"w": noise(32, 96) / 4, "b": noise(96)}
FLAGS = i32([[1, 1, 1, 0, 0], [1] * 5])
ANGLES = noise(16, 8)
ROTATION = {"cos": np.cos(ANGLES), "sin": np.sin(ANGLES)}
CACHED = "y, keys, values"
HEADS = "num_heads=2, scale=0.2"
GROUPED = f"GroupQueryAttention<{HEADS}, kv_num_heads=1{{}}>(x, k, v, pk, pv, last, total{{}})"


def grouped(steps, past, lasts):
    new = {"x": noise(2, steps, 32), "k": noise(2, steps, 16), "v": noise(2, steps, 16)}
    is_used = (np.arange(past) < i32(lasts)[:, None])[:, None, :, None]
    old = {name: noise(2, 1, past, 16) * is_used for name in ("pk", "pv")}
    return new | old | {"last": i32(lasts), "total": i32(max(lasts) + 1)}


MICROSOFT = [
    case("Gelu(x)", TOKENS),
    case("BiasGelu(x, b)", TOKENS, GAINS),
    case("FastGelu(x, b)", TOKENS, GAINS),
    case("QuickGelu(x)", TOKENS),
    case(
        'FusedConv<activation="Clip", activation_params=[-1.0, 2.0], pads=[1,1,1,1]>(x, w, b, z)',
        {"x": noise(1, 3, 5, 5), "z": noise(1, 4, 5, 5)},
        {"w": noise(4, 3, 3, 3), "b": noise(4)},
    ),
    case(
        'FusedGemm<activation="LeakyRelu", activation_alpha=0.2, transB=1>(x, w, b)',
        {"x": noise(3, 5)},
        {"w": noise(4, 5), "b": noise(4)},
    ),
    case("FusedMatMul<alpha=0.5, transB=1>(x, x)", TOKENS),
    case("FusedMatMul<transBatchA=1, transA=1>(x, z)", {"x": noise(4, 2, 3), "z": noise(2, 4, 5)}),
    *(
        case(
            f"MatMulNBits<K=40, N=6, bits=4, block_size=16>(x, w, s{zeros})",
            {"x": noise(3, 40)},
            {"w": integers(np.uint8, 6, 3, 8), "s": noise(6, 3), "z": integers(np.uint8, 6, 2)},
        )
        for zeros in ("", ", z")
    ),
    case(
        "SkipLayerNormalization(x, z, g, b, c)",
        TOKENS | {"z": noise(2, 5, 32)},
        GAINS,
        'y, "", "", s',
    ),
    case("SkipSimplifiedLayerNormalization(x, z, g)", TOKENS | {"z": noise(2, 5, 32)}, GAINS),
    case(
        "EmbedLayerNormalization(ids, kinds, words, places, segments, g, b, mask)",
        {"ids": i32(rng.integers(9, size=(2, 5))), "kinds": 1 - FLAGS, "mask": FLAGS},
        GAINS | {"words": noise(9, 32), "places": noise(8, 32), "segments": noise(2, 32)},
        "y, lengths",
    ),
    case("Attention<num_heads=2>(x, w, b, m)", TOKENS | {"m": i32([3, 5])}, PROJECTION),
    case(
        "Attention<num_heads=2>(x, w, b, m, , z)",
        TOKENS | {"m": FLAGS, "z": noise(1, 2, 5, 5)},
        PROJECTION,
    ),
    case(
        "Attention<num_heads=2, unidirectional=1>(x, w, b, , past)",
        TOKENS | {"past": noise(2, 2, 2, 3, 16)},
        PROJECTION,
        "y, present",
    ),
    case(
        f"MultiHeadAttention<{HEADS}>(q, x, x, b, m)",
        TOKENS | {"q": noise(2, 3, 32), "m": FLAGS},
        PROJECTION,
    ),
    case(
        f"MultiHeadAttention<{HEADS}, unidirectional=1>(x, x, x, , , , p, p)",
        TOKENS | {"p": noise(2, 2, 3, 16)},
        outputs="y, keys, values",
    ),
    case("RotaryEmbedding(x, at, cos, sin)", TOKENS | {"at": i64([3])}, ROTATION, fixed=("x",)),
    case(
        "RotaryEmbedding<interleaved=1, num_heads=2, rotary_embedding_dim=16>(x, at, cos, sin)",
        {"x": noise(2, 2, 5, 24), "at": rng.integers(16, size=(2, 5))},
        ROTATION,
    ),
    case(GROUPED.format("", ""), grouped(4, 0, [3, 3]), outputs=CACHED),
    case(GROUPED.format(", do_rotary=1", ", cos, sin"), grouped(1, 6, [6, 4]), ROTATION, CACHED),
    case(
        GROUPED.format(", local_window_size=3, softcap=2.0", ""),
        grouped(1, 9, [6, 4]),
        outputs=CACHED,
    ),
]


@pytest.mark.every_device
@each_case(MICROSOFT)
def test_operator(case, dynamic):
    case.check(dynamic)
