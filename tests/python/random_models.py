"""Grows seeded random ONNX models out of the layers and idioms that the passes look for."""

import numpy as np
from onnx import helper

from random_graph import RUNS, Graph, shape_of

MOST_ELEMENTS = 60_000
CHANNELS = (1, 2, 3, 4, 5, 8, 8, 12, 16, 16, 17, 24, 32, 33, 64)
ACTIVATIONS = "Relu Relu Relu Sigmoid Tanh HardSwish HardSigmoid LeakyRelu Elu Gelu Abs Neg Erf"
ARITHMETIC = "Add Add Add Sub Mul Mul Min Max"


class RandomModel(Graph):
    """Each step takes a value and gives another, or None if it does not suit that one."""

    def __init__(self, seed, precision):
        super().__init__(seed, precision)
        changes = self.chance(0.6)

        def size(most):
            return self.rng.integers(1, most + 1, RUNS if changes and self.chance(0.8) else 1)

        sides = [size(self.pick(5, 14, 36)) for _ in range(self.pick(1, 2, 2, 2, 2))]
        self.values = [self.input(shape_of(size(self.pick(1, 3)), self.pick(*CHANNELS), *sides))]
        steps = [self.conv] * 8 + [self.activation] * 4 + [self.arithmetic] * 5
        steps += [self.conv_transpose, self.pool, self.pool, self.excite, self.resize, self.resize]
        steps += [self.batch_norm, self.batch_norm, self.norm, self.softmax, self.reduce]
        steps += [self.matmul, self.matmul, self.attention, self.branch]
        steps += [self.transpose, self.transpose, self.reshape, self.reshape, self.shuffle]
        steps += [self.slice, self.concat, self.concat, self.pad, self.gather, self.expand]
        for _ in range(self.rng.integers(4, 26)):
            y = self.pick(*steps)(self.values[-1] if self.chance(0.8) else self.pick(*self.values))
            if y is not None and y.shape.prod(axis=0).max() <= MOST_ELEMENTS:
                self.values.append(y)
        wanted = [self.values[-1]]
        while self.chance(0.4):
            wanted.append(self.pick(*self.values, *self.results.values()))
        self.outputs = list({y.name: y for y in wanted}.values())

    def axis_of(self, x):
        return int(self.pick(1, x.rank - 1, self.rng.integers(x.rank)))

    def like(self, x):
        """Mostly an earlier value of the same shape."""
        earlier = [y for y in self.values if np.array_equal(y.shape, x.shape)]
        return self.pick(*earlier) if earlier and self.chance(0.85) else self.input(x.shape)

    def activation(self, x):
        if self.chance(0.15):
            return self.node("Mul", x, self.node("Sigmoid", x))
        if self.chance(0.15):
            return self.node("Clip", x, self.constant(self.pick(0, -1)), self.constant(1.5))
        return self.node(self.pick(*ACTIVATIONS.split()), x)

    def arithmetic(self, x):
        op, axis = self.pick(*ARITHMETIC.split()), self.axis_of(x)
        if self.chance(0.4):
            other = self.like(x)
        elif self.chance(0.2):
            other = self.reduced(self.like(x), [axis])
        elif self.chance() and x.fixed(axis):
            other = self.constant(self.noise([x.fixed(axis)] + [1] * (x.rank - 1 - axis)))
        elif self.chance(0.2):
            return self.node("Div", x, self.constant(self.pick(-2, 3, 0.7)))
        else:
            other = self.constant(self.pick(-1.5, 0, 0.25, 1, 2))
        return self.node(op, *self.pick((x, other), (other, x)), shape=x.shape)

    def windows(self, x, dilation):
        """Attributes, and the shape after them, whose sizes may be too small."""
        count = x.rank - 2
        kernel = np.array([self.pick(1, 1, 2, 3, 3, 3, 5)] * count)
        if self.chance(0.1):
            kernel[self.rng.integers(count)] = self.pick(1, 3, 4)
        strides = np.array([self.pick(1, 1, 1, 2, 2, 3)] * count)
        before = after = kernel // 2 * dilation
        if self.chance(0.3):
            before, after = self.rng.integers(0, kernel, (2, count))
        room = x.shape[2:] + (before + after - (kernel - 1) * dilation - 1)[:, None]
        attributes = {"kernel_shape": kernel, "strides": strides, "pads": [*before, *after]}
        attributes = {name: list(map(int, numbers)) for name, numbers in attributes.items()}
        return attributes, np.vstack([x.shape[:2], room // strides[:, None] + 1])

    def bias(self, count):
        return self.constant(self.noise(count) / 2) if self.chance(0.7) else ""

    def conv(self, x):
        channels = x.fixed(1)
        if x.rank < 3 or not 0 < channels <= 256:
            return None
        dilation = self.pick(1, 1, 1, 1, 2)
        attributes, shape = self.windows(x, dilation)
        groups = self.pick(1, 1, 1, 1, channels, channels, 2 - channels % 2)
        count = self.pick(channels, self.pick(*CHANNELS) if groups <= 2 else channels * 2)
        count += -count % groups
        if shape.min() < 1:
            return None
        shape[1] = count
        weights = self.weights((count, channels // groups, *attributes["kernel_shape"]), 0)
        attributes |= {"group": groups, "dilations": [dilation] * (x.rank - 2)}
        return self.node("Conv", x, weights, self.bias(count), shape=shape, **attributes)

    def conv_transpose(self, x):
        if x.rank != 4 or not 0 < x.fixed(1) <= 64:
            return None
        kernel, stride, pad = self.pick((2, 2, 0), (3, 2, 1), (4, 2, 1), (3, 1, 1), (3, 3, 0))
        count = self.pick(*CHANNELS)
        shape = shape_of(x.shape[0], count, *((x.shape[2:] - 1) * stride + kernel - 2 * pad))
        inputs = x, self.weights((x.fixed(1), count, kernel, kernel), 1), self.bias(count)
        return self.node(
            "ConvTranspose", *inputs, shape=shape, strides=[stride] * 2, pads=[pad] * 4
        )

    def pool(self, x):
        if x.rank < 3:
            return None
        attributes, shape = self.windows(x, 1)
        if shape.min() < 1:
            return None
        if self.chance():
            return self.node("MaxPool", x, shape=shape, **attributes)
        attributes["count_include_pad"] = self.pick(0, 1)
        return self.node("AveragePool", x, shape=shape, **attributes)

    def excite(self, x):
        if x.rank != 4 or not 0 < x.fixed(1) <= 256:
            return None
        y = self.node("GlobalAveragePool", x, shape=x.resized(slice(2, 4), 1))
        for count, after in [(self.pick(4, 7), "Relu"), (x.fixed(1), "HardSigmoid")]:
            weights = self.weights((count, y.fixed(1), 1, 1), 0)
            y = self.node("Conv", y, weights, self.bias(count), shape=y.resized(1, count))
            y = self.node(after, y)
        return self.node("Mul", x, y)

    def resize(self, x):
        if x.rank != 4:
            return None
        mode = self.pick("nearest", "nearest", "linear")
        attributes = {"mode": mode, "nearest_mode": "floor"}
        others = ("half_pixel", "align_corners") if mode == "linear" else ()
        attributes["coordinate_transformation_mode"] = self.pick("asymmetric", *others)
        scales = [1, 1, *self.pick((2, 2), (2, 2), (4, 4), (1, 2), (2, 4))]
        shape = x.shape * np.array(scales)[:, None]
        return self.node(
            "Resize", x, "", self.constant(scales, np.float32), shape=shape, **attributes
        )

    def batch_norm(self, x):
        if not x.fixed(1):
            return None
        gain, shift, mean, spread = self.noise((4, x.fixed(1)))
        parameters = map(self.constant, (gain, shift, mean, abs(spread) + 0.5))
        return self.node("BatchNormalization", x, *parameters)

    def norm(self, x):
        if self.chance() and x.fixed(-1) > 2:
            return self.node(
                "LayerNormalization", x, *map(self.constant, self.noise((2, x.fixed(-1))))
            )
        axis = self.axis_of(x)
        mean = self.reduced(x, [axis], "ReduceMean")
        centered = self.exact("Sub", x, mean)
        squares = self.helper("Pow", centered, self.constant(2))
        variance = self.helper("ReduceMean", squares, self.constant([axis]))
        # Not disturbed before the root, since that could make it negative.
        total = self.helper("Add", variance, self.constant(self.pick(1e-3, 0.25)))
        root = self.exact("Sqrt", total, shape=mean.shape)
        return self.node("Div", centered, root)

    def softmax(self, x):
        return self.node(self.pick("Softmax", "LogSoftmax"), x, axis=self.axis_of(x))

    def reduced(self, x, axes, op=None):
        op = op or self.pick("ReduceMean", "ReduceMean", "ReduceMax", "ReduceMin")
        return self.exact(op, x, self.constant(axes), shape=x.resized(axes, 1))

    def reduce(self, x):
        return self.reduced(x, sorted({self.axis_of(x), self.axis_of(x)}))

    def matmul(self, x):
        depth, count = x.fixed(-1), self.pick(*CHANNELS)
        if not 0 < depth <= 1024:
            return None
        shape = x.resized(-1, count)
        if x.rank == 2 and self.chance():
            weights = self.weights((count, depth), 0)
            return self.node("Gemm", x, weights, self.bias(count), shape=shape, transB=1)
        return self.node("MatMul", x, self.weights((depth, count), 1), shape=shape)

    def attention(self, x):
        if x.shape[-2:].max() > 64 or x.shape[:-1].prod(axis=0).max() > 2000:
            return None
        keys = self.transposed(self.like(x), [*range(x.rank - 2), x.rank - 1, x.rank - 2])
        scores = self.exact("MatMul", x, keys, shape=x.resized(-1, x.shape[-2]))
        scores = self.exact(self.pick("Mul", "Div"), scores, self.constant(self.pick(0.25, 2)))
        if self.chance():
            scores = self.exact("Add", scores, self.input(scores.resized(self.axis_of(x), 1)))
        weights = self.exact("Softmax", scores)
        if self.chance(0.3):
            inputs = self.helper("IsNaN", weights), self.constant(0), weights
            weights = self.exact("Where", *inputs, shape=weights.shape)
        return self.node("MatMul", weights, self.like(x), shape=x.shape)

    def branch(self, x):
        """An If on a size, which may differ from run to run."""
        size = self.helper("Gather", self.helper("Shape", x), self.constant(-1, np.int64))
        condition = self.helper("Greater", size, self.constant(self.pick(2, 8), np.int64))

        def body(name):
            output = f"{name}{len(self.nodes)}"
            op = self.pick(*ARITHMETIC.split())
            node = helper.make_node(op, [x.name, self.like(x).name], [output])
            return helper.make_graph(
                [node], name, [], [helper.make_empty_tensor_value_info(output)]
            )

        branches = {"then_branch": body("then"), "else_branch": body("else")}
        return self.node("If", condition, shape=x.shape, **branches)

    def transposed(self, x, order):
        return self.node("Transpose", x, shape=x.shape[order], perm=order)

    def transpose(self, x):
        last, first = [0, *range(2, x.rank), 1], [0, x.rank - 1, *range(1, x.rank - 1)]
        return self.transposed(x, self.pick(last, first, self.rng.permutation(x.rank).tolist()))

    def reshaped(self, x, sizes):
        """Each of `sizes` is a number, or a list of the axes whose sizes it multiplies."""
        parts, shape = [], []
        for size in sizes:
            if isinstance(size, list):
                chosen = self.helper("Gather", self.helper("Shape", x), self.constant(size))
                parts.append(self.helper("ReduceProd", chosen))
                shape.append(x.shape[size].prod(axis=0))
            else:
                parts.append(self.constant([size]))
                shape.append(size)
        wanted = self.helper("Concat", *parts, axis=0)
        return self.node("Reshape", x, wanted, shape=shape_of(*shape))

    def reshape(self, x):
        axis = int(self.rng.integers(x.rank))
        sizes = [[each] for each in range(x.rank)]
        if x.rank == 4 or (x.rank == 3 and self.chance(0.3)):
            axis = min(axis, x.rank - 2)
            sizes[axis : axis + 2] = [[axis, axis + 1]]
        elif x.fixed(axis) and x.fixed(axis) % 2 == 0:
            sizes[axis : axis + 1] = self.pick([2, x.fixed(axis) // 2], [x.fixed(axis) // 2, 2])
        else:
            sizes.insert(axis + 1, 1)
        return self.reshaped(x, sizes)

    def shuffle(self, x):
        channels = x.fixed(1)
        if x.rank != 4 or not channels or channels % 4:
            return None
        if self.chance():
            shape = shape_of(x.shape[0], channels // 4, *x.shape[2:] * 2)
            return self.node(
                "DepthToSpace", x, shape=shape, blocksize=2, mode=self.pick("DCR", "CRD")
            )
        y = self.transposed(self.reshaped(x, [[0], 2, channels // 2, [2], [3]]), [0, 2, 1, 3, 4])
        return self.reshaped(y, [[0], channels, [3], [4]])

    def slice(self, x):
        axis, half = self.axis_of(x), int(x.shape.min(axis=1)[1]) // 2
        start, end, step = self.pick(
            (0, half, 1), (half, 2**62, 1), (1, -1, 1), (0, 2**62, 2), (-1, -(2**62), -1)
        )
        counts = [len(range(size)[start:end:step]) for size in x.shape[axis]]
        if min(counts) == 0:
            return None
        lists = (self.constant([number]) for number in (start, end, axis, step))
        return self.node("Slice", x, *lists, shape=x.resized(axis, counts))

    def concat(self, x):
        axis = self.axis_of(x)
        others = x.resized(axis, 0)
        fitting = [
            y for y in self.values if y.rank == x.rank and (y.resized(axis, 0) == others).all()
        ]
        parts = [self.pick(*fitting) for _ in range(self.pick(1, 1, 2))]
        parts.insert(self.pick(0, 1), x)
        shape = x.resized(axis, sum(part.shape[axis] for part in parts))
        return self.node("Concat", *parts, shape=shape, axis=axis)

    def pad(self, x):
        pads = self.rng.integers(0, 3, (2, x.rank))
        pads[:, : self.pick(1, 2, 2, 2)] = 0
        inputs = x, self.constant(pads.ravel().tolist()), self.constant(self.pick(0, 0, 0.5))
        mode = self.pick("constant", "constant", "edge")
        return self.node("Pad", *inputs, shape=x.shape + pads.sum(axis=0)[:, None], mode=mode)

    def gather(self, x):
        axis = self.axis_of(x)
        size = int(x.shape[axis].min())
        indices = self.pick([*range(0, size, 2)], self.rng.integers(-size, size, 3).tolist())
        shape = x.resized(axis, len(indices))
        return self.node("Gather", x, self.constant(indices), shape=shape, axis=axis)

    def expand(self, x):
        repeats = np.ones(x.rank, int)
        repeats[self.axis_of(x)] = self.pick(2, 3)
        op = "Expand" if (x.shape[repeats > 1] == 1).all() else "Tile"
        return self.node(op, x, self.constant(repeats.tolist()), shape=x.shape * repeats[:, None])
