package dev.isomer.tensor.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.KvCache;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.ir.GraphValue;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The ops that are a few others. In a graph each step is a node, and fuses as usual. {@code last} takes the step that gives the result. */
record Composites(Ops steps, Ops last) {
    /** Returns what to subtract before {@code exp}: the largest element, unless that is not finite. */
    private Tensor peak(Tensor x, int... axes) {
        Tensor peak = steps.max(x, true, axes);
        return steps.where(steps.isNaN(steps.subtract(peak, peak)), Tensor.zeros(peak.type()), peak);
    }

    private Tensor logOfSum(Tensor exponents, int... axes) {
        return steps.log(steps.sum(steps.exp(exponents), true, axes));
    }

    Tensor logSumExp(Tensor x, boolean keepDims, int... axes) {
        ShapeRules.requireFloatOperand("logSumExp", typeOf(x));
        Tensor peak = peak(x, axes);
        Tensor rest = logOfSum(steps.subtract(x, peak), axes);
        return keepDims ? last.add(rest, peak) : last.add(rest.squeeze(axes), peak.squeeze(axes));
    }

    Tensor logSoftmax(Tensor x) {
        ShapeRules.requireFloatOperand("logSoftmax", typeOf(x));
        Tensor shifted = steps.subtract(x, peak(x, -1));
        return last.subtract(shifted, logOfSum(shifted, -1));
    }

    Tensor triangle(Tensor x, Tensor diagonal, boolean upper) {
        ShapeRules.requireIntegerOperand(upper ? "triu" : "tril", typeOf(diagonal));
        Tensor offsets =
                steps.subtract(steps.arange(x.dim(-1)), steps.arange(x.dim(-2)).unsqueeze(1));
        offsets = steps.convert(offsets, diagonal.type().scalarType().elementType());
        Tensor bound = diagonal.reshape();
        Tensor kept = upper ? steps.greaterEqual(offsets, bound) : steps.lessEqual(offsets, bound);
        return last.where(kept, x, Tensor.zeros(x.type()));
    }

    Tensor oneHot(Tensor indices, Dim depth) {
        ShapeRules.requireIntegerOperand("oneHot", typeOf(indices));
        Tensor places =
                steps.convert(steps.arange(depth), indices.type().scalarType().elementType());
        Tensor fromEnd = steps.bitwiseNot(steps.flip(places, 0));
        Tensor index = indices.unsqueeze(-1);
        return last.logicalOr(steps.equal(index, places), steps.equal(index, fromEnd));
    }

    Tensor depthToSpace(Tensor x, int block, boolean blockFirst) {
        Dim size = blockSize("depthToSpace", x, block);
        Dim n = x.dim(0);
        Dim c = x.dim(1).div(size.times(size));
        Dim h = x.dim(2);
        Dim w = x.dim(3);
        Tensor blocks = blockFirst
                ? x.reshape(List.of(n, size, size, c, h, w)).permute(0, 3, 4, 1, 5, 2)
                : x.reshape(List.of(n, c, size, size, h, w)).permute(0, 1, 4, 2, 5, 3);
        return merged(blocks, List.of(n, c, h.times(size), w.times(size)));
    }

    Tensor spaceToDepth(Tensor x, int block, boolean blockFirst) {
        Dim size = blockSize("spaceToDepth", x, block);
        Dim h = x.dim(2).div(size);
        Dim w = x.dim(3).div(size);
        Tensor blocks = x.reshape(List.of(x.dim(0), x.dim(1), h, size, w, size));
        blocks = blockFirst ? blocks.permute(0, 3, 5, 1, 2, 4) : blocks.permute(0, 1, 3, 5, 2, 4);
        return merged(blocks, List.of(x.dim(0), x.dim(1).times(size).times(size), h, w));
    }

    /** Returns what attention with a cache gives for one sequence and an empty f32 cache. The queries are those of its last tokens. */
    Tensor uncachedAttention(Tensor q, Tensor k, Tensor v, KvCache cache) {
        Attention options = Attention.plain()
                .withCausal(true)
                .withScale(DenseAttention.scale(cache.scale().orElse(null), q.shape(-1)));
        if (cache.window() > 0 && !k.dim(0).isAtMost(Dim.of(cache.window()))) {
            int keys = (int) k.shape(0);
            Tensor asking =
                    Tensor.copyOf(IntStream.range(keys - (int) q.shape(0), keys).toArray(), q.shape(0), 1);
            Tensor distances = steps.subtract(
                    asking, Tensor.copyOf(IntStream.range(0, keys).toArray(), keys));
            Tensor room = steps.subtract(Tensor.copyOf(new int[] {cache.window()}), distances);
            options = options.withMask(steps.maximum(room, Tensor.copyOf(new int[] {0})));
        }
        options = cache.sinks().map(options::withSinks).orElse(options);
        UnaryOperator<Tensor> byHead = x -> x.reshape(
                        Stream.concat(Stream.of(Dim.of(1)), x.dims().stream()).toList())
                .transpose(1, 2);
        Tensor attended = steps.attention(byHead.apply(q), byHead.apply(k), byHead.apply(v), options);
        return delivered(
                steps.convert(attended.transpose(1, 2), ElementType.F32).reshape(q.dims()));
    }

    private static Dim blockSize(String op, Tensor x, int block) {
        if (x.rank() != 4 || block < 1) {
            throw View.invalid(
                    op + " takes [batch, channels, height, width] and a positive block, not " + x + " and " + block);
        }
        return Dim.of(block);
    }

    /** A graph copies where a reshape needs it. On a context the copy is a step, and another may take it where the result is wanted. */
    private Tensor merged(Tensor blocks, List<Dim> shape) {
        if (blocks instanceof GraphValue) {
            return blocks.reshape(shape);
        }
        return delivered(steps.convert(blocks, blocks.type()).reshape(shape));
    }

    /** Returns a view of a step's result where the op's result is wanted. */
    private Tensor delivered(Tensor whole) {
        return last.equals(steps) ? whole : last.convert(whole, whole.type());
    }

    private static TensorType typeOf(Tensor x) {
        return TensorType.of(x.type(), Shapes.of(x.dims()));
    }
}
