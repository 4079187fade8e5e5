"""Loops, sequences and recurrent layers."""

import os
import signal
import threading

import numpy as np
import pytest

import tenon
from model_text import load_text
from op_cases import Case, each_case, f32, i64, noise

YES = np.array(True)
HALVE = """y, trace = Loop<
    body = turn (int64 i, bool go, float[?] v) => (bool more, float[?] w, float most) {
    w = Mul(v, half)  most = ReduceMax<keepdims=0>(w)  more = Greater(most, half) }>(m, c, x)"""
GROW = """y = Loop<body = turn (int64 i, bool go, float[?, ?] v) => (bool more, float[?, ?] w) {
    more = Identity(go)  w = Concat<axis=0>(v, x) }>(m, c, x)"""
NESTED = """y, trace = Loop<
    body = outer (int64 i, bool go, float[?] v) => (bool more, float[?] w, float total) {
    more = Identity(go)
    w = Loop<body = inner (int64 j, bool on, float[?] a) => (bool again, float[?] b) {
        again = Identity(on)  t = Concat<axis=0>(a, x)  b = Tanh(t) }>(i, go, v)
    total = ReduceSum<keepdims=0>(w) }>(m, c, x)"""
FILL = """e = SequenceEmpty(); s = Loop<
    body = turn (int64 i, bool go, seq(float[?, ?]) old) => (bool more, seq(float[?, ?]) new) {{
    more = Identity(go)  n = Unsqueeze(i, zero)  k = Add(n, one)  p = {}
    new = SequenceInsert(old, p) }}>(m, c, e)"""
RAGGED = FILL.format("Slice(x, zero, k, one)")
EVEN = FILL.format("Gather(x, n)")
SCAN = """y, z = Scan<num_scan_inputs=2, scan_input_axes=[1, 0], scan_input_directions=[1, 0],
    scan_output_axes=[-1], scan_output_directions=[1],
    body = turn (float[?] v, float[?] a, float[?] b) => (float[?] w, float[?] out) {
        t = Mul(v, a)  w = Add(t, b)  out = Neg(w) }>(start, p, q)"""
SMALL = {"zero": i64([0]), "one": i64([1]), "half": f32(0.5), "c": YES}


def case(name, body, inputs, weights=None, **options):
    return Case(name, 18, body, inputs, SMALL | (weights or {}), by_runtime=True, **options)


def recurrent(operator, gates, attributes, steps, directions=1, extra=""):
    hidden, batch, width = 4, 3, 5
    weights = {
        "w": noise(directions, gates * hidden, width),
        "r": noise(directions, gates * hidden, hidden) / 2,
        "b": noise(directions, 2 * gates * hidden),
        "peep": noise(directions, 3 * hidden),
    }
    inputs = {
        "x": noise(steps, batch, width),
        "lengths": np.array([steps, 1, steps - 1], np.int32),
        "h": noise(directions, batch, hidden),
    }
    outputs = ("y", "last", "cell")[: 3 if operator == "LSTM" else 2]
    body = f"{', '.join(outputs)} = {operator}<hidden_size=4{attributes}>(x, w, r, b{extra})"
    return case(f"{operator}{attributes} {steps}{extra}", body, inputs, weights, outputs=outputs)


BOTH = ', direction="bidirectional"'
TWO = {"outputs": ("y", "trace")}
CONTROL = [
    case("stops on its condition", HALVE, {"x": f32([40, 3]), "m": i64(100)}, **TWO),
    case("stops on its count", HALVE, {"x": f32([40, 3]), "m": i64(2)}, **TWO),
    case("few turns and a condition", HALVE, {"x": f32([1.5, 1])}, {"m": i64(4)}, **TWO),
    case("takes no turn", HALVE, {"x": f32([40, 3]), "m": i64(0)}, **TWO),
    case("grows", GROW, {"x": noise(2, 3), "m": i64(3)}),
    case("grows unrolled", GROW, {"x": noise(2, 3)}, {"m": i64(3)}),
    case("nested", NESTED, {"x": noise(2), "m": i64(4)}, **TWO),
    *(
        case(
            f"scan {n}",
            SCAN,
            {"start": noise(3), "p": noise(3, n), "q": noise(n, 3)},
            outputs=("y", "z"),
        )
        for n in (2, 11)
    ),
    *(
        case(name, f"{fill}; {use}", {"x": noise(5, 6), "m": i64(4), "at": i64(-2)})
        for name, fill, use in [
            ("joined", RAGGED, "y = ConcatFromSequence<axis=1>(s)"),
            ("stacked", EVEN, "y = ConcatFromSequence<axis=1, new_axis=1>(s)"),
            ("one of many", RAGGED, "y = SequenceAt(s, at)"),
            ("counted", RAGGED, "y = SequenceLength(s)"),
            ("erased", RAGGED, "t = SequenceErase(s, at); y = ConcatFromSequence<axis=1>(t)"),
            ("inserted", EVEN, "t = SequenceInsert(s, x, at); y = ConcatFromSequence<axis=0>(t)"),
            ("split", "s = SplitToSequence<axis=1>(x, m)", "y = SequenceAt(s, at)"),
            ("unbound", "s = SplitToSequence<keepdims=0>(x)", "y = SequenceAt(s, at)"),
            (
                "listed",
                "n = Neg(x); s = SequenceConstruct(x, n, x); t = SequenceErase(s)",
                "y = ConcatFromSequence<axis=-1, new_axis=1>(t)",
            ),
            (
                "mapped",
                RAGGED + "; t = SequenceMap<body = each (float[?, ?] a) => (float[?, ?] b) {"
                " b = Transpose(a) }>(s)",
                "y = ConcatFromSequence<axis=0>(t)",
            ),
            (
                "chosen",
                """more = Greater(m, at); s = If<
                then_branch = two () => (seq(float[?, ?]) a) { a = SequenceConstruct(x, x) },
                else_branch = none () => (seq(float[?, ?]) b) { b = SequenceEmpty() }>(more)""",
                "y = ConcatFromSequence<axis=0>(s)",
            ),
            ("optional", "o = Optional(x)", "y = OptionalGetElement(o)"),
        ]
    ),
    recurrent("RNN", 1, "", 12),
    recurrent("RNN", 1, ', activations=["LeakyRelu"], activation_alpha=[0.3], clip=1.5', 3),
    recurrent("GRU", 3, BOTH, 12, 2, ", lengths, h"),
    recurrent("GRU", 3, ', linear_before_reset=1, direction="reverse"', 3, 1, ", lengths, h"),
    recurrent("LSTM", 4, BOTH, 12, 2, ", lengths, h, h, peep"),
    recurrent("LSTM", 4, ", input_forget=1, clip=0.8", 3),
]


@pytest.mark.every_device
@each_case(CONTROL)
def test_control(case, dynamic):
    case.check(dynamic)


def test_a_recurrent_layer_of_any_length_needs_few_plans():
    engine = recurrent("LSTM", 4, "", 12).load(dynamic=True)
    assert engine.primitive_counts()["loop"] == 1
    for steps in (0, 1, 50):
        inputs = {"x": noise(steps, 2, 5), "lengths": np.zeros(2, np.int32), "h": noise(1, 2, 4)}
        assert engine.run(inputs)["y"].shape == (steps, 1, 2, 4)


@pytest.mark.parametrize(
    ("use", "at", "cause"),
    [
        ("y = SequenceAt(s, at)", 4, r"\(SequenceAt\).*out of range"),
        ("y = SequenceAt(s, at)", -5, r"\(SequenceAt\).*out of range"),
        ("y = ConcatFromSequence<axis=0, new_axis=1>(s)", 0, "cannot be stacked"),
        ("y = ConcatFromSequence<axis=0>(s)", 0, "must agree along axis 1"),
    ],
)
def test_a_sequence_that_does_not_fit_is_refused(use, at, cause):
    bad = case("bad", f"{RAGGED}; {use}", {"x": noise(5, 6), "m": i64(4), "at": i64(at)})
    with pytest.raises(tenon.InvalidError, match=cause):
        bad.load().run(bad.inputs)


def test_a_sequence_is_no_output():
    with pytest.raises(tenon.UnsupportedError, match="output 'y' is a sequence"):
        case("list", "y = SequenceConstruct(x)", {"x": noise(2)}).load()


def test_a_squeeze_of_a_free_axis_is_taken_for_granted():
    engine = load_text("""(float[2, n] x) => (y) <int64[1] one = {1}> {
        n = Shape<start=1>(x)  c = Equal(n, one)
        [squeeze] y = If(c) <then_branch = t () => (a) { a = Squeeze(x, one) },
                             else_branch = e () => (b) { b = Identity(x) }> }""")
    assert engine.run(f32([[1], [2]]))["y"].tolist() == [1, 2]
    with pytest.raises(tenon.UnsupportedError, match=r"'squeeze' \(If\).*different ranks"):
        engine.run(noise(2, 3))


@pytest.fixture
def endless():
    """Counts down to 0, which a negative number never reaches."""
    return load_text("""(int64 x) => (y) <int64 one = {1}, int64 zero = {0}, bool yes = {1}> {
        y = Loop(, yes, x) <body = turn (i, go, v) => (more, w) {
            w = Sub(v, one)  done = Equal(w, zero)  more = Not(done) }> }""")


def test_a_deadline_stops_a_loop(endless):
    with pytest.raises(tenon.Error, match=r"node 'y' \(Loop\): the run has passed its deadline"):
        endless.run(i64(-1), timeout=0.05)
    assert endless.run(i64(5), timeout=float("inf"))["y"] == 0
    for timeout in (0, float("nan"), "1"):
        with pytest.raises(tenon.InvalidError, match="timeout must be a positive number"):
            endless.run(i64(5), timeout=timeout)


@pytest.mark.every_device
def test_a_loops_first_state_survives_a_run_that_was_stopped():
    start = np.arange(2**15, dtype=np.float32)
    engine = load_text(f"""(int64 turns) => (y)
        <bool yes = {{1}}, float[{len(start)}] start = {{{",".join(map(str, start))}}}> {{
        y = Loop(turns, yes, start) <body = turn (i, go, v) => (more, w) {{
            w = Neg(v)  more = Identity(go) }}> }}""")
    with pytest.raises(tenon.Error, match="deadline"):
        engine.run(i64(10**9), timeout=1e-9)
    np.testing.assert_array_equal(engine.run(i64(1))["y"], -start)


def test_ctrl_c_stops_a_loop(endless):
    # A process that was started in the background inherits a handler that ignores the signal.
    old = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            endless.run(i64(-1), timeout=60)
    finally:
        timer.join()
        signal.signal(signal.SIGINT, old)
    assert endless.run(i64(5))["y"] == 0
