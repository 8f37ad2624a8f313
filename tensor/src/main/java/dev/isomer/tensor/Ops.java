package dev.isomer.tensor;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.tensor.ops.OpLibrary;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;

/**
 * The op library. Every op is an algorithm that is compiled like a user's own, so its bits depend on its operands' values
 * alone: not on their strides, on other rows, on the schedule or on the target.
 *
 * <p>Float operands may be {@code F32}, {@code F16} or {@code BF16}. Arithmetic is in f32, and so are float results.
 */
public sealed interface Ops permits Context, Graph.Scope, OpLibrary {
    /**
     * Applies a function of your own to each element of operands that broadcast together. It is given one value of each, widened
     * to at least 32 bits, and may use only those and constants. The result has the type of its value. In a graph it is fused
     * as the library's elementwise ops are.
     *
     * <pre>{@code ops.map("hypot", List.of(a, b), v -> v.get(0).mul(v.get(0)).add(v.get(1).mul(v.get(1))).sqrt())}</pre>
     */
    Tensor map(String name, List<Tensor> operands, Function<List<Expr>, Expr> function);

    /** Returns {@code a + b}. Like the other binary ops, it broadcasts, and takes two float or two integer tensors. */
    Tensor add(Tensor a, Tensor b);

    /** Returns {@code a - b}. */
    Tensor subtract(Tensor a, Tensor b);

    /** Returns {@code a * b}. */
    Tensor multiply(Tensor a, Tensor b);

    /** Returns {@code a / b}. An integer quotient rounds down, and is 0 for a divisor of 0. */
    Tensor divide(Tensor a, Tensor b);

    /** Returns the smaller of each pair, or NaN if either is. */
    Tensor minimum(Tensor a, Tensor b);

    /** Returns the larger of each pair, or NaN if either is. */
    Tensor maximum(Tensor a, Tensor b);

    /** Returns {@code -x}. Like the other functions of one operand, it gives at least 32 bits, and 64 for 64. */
    Tensor negative(Tensor x);

    /** Returns the magnitude. */
    Tensor abs(Tensor x);

    /** Returns −1, 0 or 1. A zero keeps its sign, and NaN stays NaN. */
    Tensor sign(Tensor x);

    /** Returns 0 where {@code x} is negative, and {@code x} elsewhere. */
    Tensor relu(Tensor x);

    /** Rounds down to a whole number, in the same type. */
    Tensor floor(Tensor x);

    /** Rounds up to a whole number, in the same type. */
    Tensor ceil(Tensor x);

    /** Rounds to the nearest whole number, and a half to the even one, in the same type. */
    Tensor round(Tensor x);

    /** Returns {@code 1 / x} of floats. */
    Tensor reciprocal(Tensor x);

    /** Returns the correctly rounded square root of floats. */
    Tensor sqrt(Tensor x);

    /** Returns e to the power of floats, as {@link dev.isomer.compiler.Functions#exp} does. */
    Tensor exp(Tensor x);

    /** Returns the natural logarithm of floats, as {@link dev.isomer.compiler.Functions#log} does. */
    Tensor log(Tensor x);

    /** Returns the sine of floats, in radians. It is NaN beyond ±2²⁰, or for {@code F64} beyond ±2⁴⁰. */
    Tensor sin(Tensor x);

    /** Returns the cosine, with the limits of {@link #sin}. */
    Tensor cos(Tensor x);

    /** Returns {@code sin(x) / cos(x)}. */
    Tensor tan(Tensor x);

    /** Returns {@code 1 / (1 + exp(-x))} of floats. */
    Tensor sigmoid(Tensor x);

    /** Returns the hyperbolic tangent of floats of up to 32 bits. */
    Tensor tanh(Tensor x);

    /** Returns {@code exp(x) - 1} of floats of up to 32 bits, with no loss of digits near 0. */
    Tensor expm1(Tensor x);

    /** Returns {@code log(1 + exp(x))} of floats of up to 32 bits, with no overflow. */
    Tensor softplus(Tensor x);

    /** Returns the error function of floats of up to 32 bits. */
    Tensor erf(Tensor x);

    /** Inverts each bit of integers, once they are widened to at least 32. */
    Tensor bitwiseNot(Tensor x);

    /** Returns {@code a & b} of integers. */
    Tensor bitwiseAnd(Tensor a, Tensor b);

    /** Returns {@code a | b} of integers. */
    Tensor bitwiseOr(Tensor a, Tensor b);

    /** Returns {@code a ^ b} of integers. */
    Tensor bitwiseXor(Tensor a, Tensor b);

    /** Returns what {@link #divide} leaves of integers. It has the divisor's sign, and is 0 for a divisor of 0. */
    Tensor remainder(Tensor a, Tensor b);

    /** Raises floats as {@link dev.isomer.compiler.Functions#pow} does. Integers wrap, and for a negative exponent round towards 0. */
    Tensor power(Tensor base, Tensor exponent);

    /** Raises {@code x} to {@code least}, and then lowers it to {@code most}. A NaN in {@code x} stays. */
    Tensor clip(Tensor x, Tensor least, Tensor most);

    /** Returns {@code a == b}. Like the other comparisons and the logical ops, it gives {@code I32} elements that are 1 or 0. */
    Tensor equal(Tensor a, Tensor b);

    /** Returns {@code a != b}, the one comparison that holds for a NaN. */
    Tensor notEqual(Tensor a, Tensor b);

    /** Returns {@code a < b}. */
    Tensor less(Tensor a, Tensor b);

    /** Returns {@code a <= b}. */
    Tensor lessEqual(Tensor a, Tensor b);

    /** Returns {@code a > b}. */
    Tensor greater(Tensor a, Tensor b);

    /** Returns {@code a >= b}. */
    Tensor greaterEqual(Tensor a, Tensor b);

    /** Returns whether each element is NaN. */
    Tensor isNaN(Tensor x);

    /** Returns whether each element is 0. To the logical ops any other value, of any type, is true. */
    Tensor logicalNot(Tensor x);

    /** Returns whether both of each pair are true. */
    Tensor logicalAnd(Tensor a, Tensor b);

    /** Returns whether either of each pair is true. */
    Tensor logicalOr(Tensor a, Tensor b);

    /** Returns whether exactly one of each pair is true. */
    Tensor logicalXor(Tensor a, Tensor b);

    /** Returns {@code then} where {@code condition} is not 0, and {@code otherwise} elsewhere. All three broadcast. */
    Tensor where(Tensor condition, Tensor then, Tensor otherwise);

    /**
     * Returns a copy of {@code x}, if the integers {@code condition}, which broadcast to it, are nowhere 0. Otherwise the call, or
     * the run of a graph that uses the copy, throws an {@code IsomerException} whose message is {@code problem}.
     */
    Tensor checked(Tensor x, Tensor condition, String problem);

    /** Returns the values of extents as an {@code I64} vector. In a graph they are those of each run, with no new plan. */
    Tensor vectorOf(List<? extends Dim> extents);

    /** Returns a row-major copy as {@code type}. Floats round to nearest even, and become integers as Java casts them. */
    Tensor convert(Tensor x, ElementType type);

    /** Returns {@code x / (1 + exp(-x))}, within 2.4 ulp. Below −88.72283 that is −0, and for −∞ NaN. */
    Tensor silu(Tensor x);

    /** Returns {@code x (1 + erf(x / √2)) / 2}, as {@link dev.isomer.compiler.Functions#gelu} does. */
    Tensor gelu(Tensor x);

    /**
     * Returns GELU by its {@code tanh} approximation, as GPT-2 and Gemma have it. It follows that formula to within 1.57 ulp
     * of {@code x}, not of the result. −∞ gives NaN.
     */
    Tensor geluTanh(Tensor x);

    /**
     * Returns {@code [..., m, k] × [..., k, n]}, for two float or two integer tensors. The leading dimensions broadcast. A vector is a
     * row on the left and a column on the right, and the result lacks that dimension. The result has 64 bits if an operand has, and
     * otherwise 32. Integers are exact, and wrap.
     */
    Tensor matmul(Tensor a, Tensor b);

    /**
     * Returns {@code (a - aZero) × (b - bZero)} exactly, as {@code I32}, for {@code I8} or {@code U8} operands. The zero points are
     * integers: one for all, or {@code [..., m, 1]} for the rows and {@code [..., 1, n]} for the columns.
     */
    Tensor matmulQuantized(Tensor a, Tensor aZero, Tensor b, Tensor bZero);

    /** Returns the same product, where the transpose of {@code b} has been packed as {@link WeightFormat#BYTES}. */
    Tensor matmulQuantized(Tensor a, Tensor aZero, Weights b, Tensor bZero);

    /**
     * Returns {@code x [..., inputs]} times a matrix that stays quantized in memory.
     *
     * @param rounded whether each row of {@code x} is first rounded to 8 bits, in the matrix's blocks, which is faster. Otherwise the result
     *     has the bits of {@link #matmul} with the floats that the codes stand for
     */
    Tensor matmulBlocks(Tensor x, BlockMatrix weights, boolean rounded);

    /** Returns {@code x [..., inputs]} times the transpose of {@code weights}, with the bits that {@link #matmul} gives. With quantized weights, each row of {@code x} is first rounded to 8 bits, in blocks as long as the weights'. */
    Tensor linear(Tensor x, Weights weights);

    /**
     * Orders the pairs of a token and one of its experts by expert, so that a product reads each expert's weights once.
     *
     * @param ids integers {@code [tokens, chosen]}, each below {@code experts}
     */
    Routing groupByExpert(Tensor ids, int experts);

    /**
     * Returns the product of each token of {@code x [tokens, inputs]} with each of its experts' weights, as the grouped rows {@code
     * [tokens × chosen, outputs]}. A row has the bits that {@link #linear} gives, and experts that no token has chosen are not read.
     */
    Tensor expertLinear(Tensor x, ExpertWeights weights, Routing routing);

    /** Returns the same for {@code rows [tokens × chosen, inputs]} that are grouped already: each times its own expert's weights. */
    Tensor groupedLinear(Tensor rows, ExpertWeights weights, Routing routing);

    /**
     * Returns {@code [tokens, width]}: for each token, the sum of its grouped {@code rows} times its {@code weights [tokens, chosen]}.
     * They are added in the order of its ids, each with one rounding.
     */
    Tensor combineExperts(Tensor rows, Routing routing, Tensor weights);

    /** Returns the softmax along the last dimension. A row that is all −∞ gives zeros. */
    Tensor softmax(Tensor x);

    /** Returns the logarithm of the softmax along the last dimension, with no underflow in its tail. */
    Tensor logSoftmax(Tensor x);

    /** Returns {@code log(sum(exp(x)))} over some axes, named as for {@link #sum(Tensor, boolean, int...) sum}, with no overflow. */
    Tensor logSumExp(Tensor x, boolean keepDims, int... axes);

    /** Returns matrices with zeros below a diagonal. That is one integer: 0 for the main one, and more for those above it. */
    Tensor triu(Tensor x, Tensor diagonal);

    /** Returns matrices with zeros above a diagonal, which is numbered as for {@link #triu}. */
    Tensor tril(Tensor x, Tensor diagonal);

    /** Returns {@code I32 [..., depth]}, with 1 at each index and 0 elsewhere. A negative index counts from the end, and one out of range gives no 1. */
    Tensor oneHot(Tensor indices, Dim depth);

    /**
     * Moves the channels of {@code [batch, channels, height, width]} into squares of {@code block × block} pixels.
     *
     * @param blockFirst whether a channel's number starts with its place in the square, as in TensorFlow, or ends with it, as in
     *     PyTorch's {@code pixel_shuffle}
     */
    Tensor depthToSpace(Tensor x, int block, boolean blockFirst);

    /** Undoes {@link #depthToSpace}. */
    Tensor spaceToDepth(Tensor x, int block, boolean blockFirst);

    /** Returns {@code x / √(mean(x²) + epsilon) * weight}, along the last dimension. */
    Tensor rmsNorm(Tensor x, Tensor weight, float epsilon);

    /** Returns {@code (x - mean) / √(variance + epsilon) * weight + bias}, along the last dimension. */
    Tensor layerNorm(Tensor x, Tensor weight, Tensor bias, float epsilon);

    /**
     * Rotates each pair {@code (x[..., i], x[..., i + dim/2])} by the angle whose cosine and sine are given. Those
     * broadcast to {@code [..., dim/2]}.
     */
    Tensor rope(Tensor x, Tensor cos, Tensor sin);

    /**
     * Rotates each pair {@code (x[..., 2i], x[..., 2i + 1])}, and writes it at {@code (i, i + dim/2)}. Queries and keys that both
     * pass through this have the same products as if they had kept their places.
     */
    Tensor ropeNeighbours(Tensor x, Tensor cos, Tensor sin);

    /** Returns the sum over some axes, or over all if none is named. A negative axis counts from the last. The axes count as one, in
     * row-major order, along which floats are added as by {@link dev.isomer.compiler.Reductions#sum}. Integers wrap.
     *
     * @param keepDims whether the axes stay in the result, with the extent 1 */
    Tensor sum(Tensor x, boolean keepDims, int... axes);

    /** Returns {@link #sum(Tensor, boolean, int...)} without the reduced axes. */
    default Tensor sum(Tensor x, int... axes) {
        return sum(x, false, axes);
    }

    /** Returns the {@link #sum(Tensor, boolean, int...) sum} of floats, divided by their number. */
    Tensor mean(Tensor x, boolean keepDims, int... axes);

    /** Returns {@link #mean(Tensor, boolean, int...)} without the reduced axes. */
    default Tensor mean(Tensor x, int... axes) {
        return mean(x, false, axes);
    }

    /** Returns the product over some axes, named as for {@link #sum(Tensor, boolean, int...) sum}. Its factors are taken in row-major order. */
    Tensor prod(Tensor x, boolean keepDims, int... axes);

    /** Returns {@link #prod(Tensor, boolean, int...)} without the reduced axes. */
    default Tensor prod(Tensor x, int... axes) {
        return prod(x, false, axes);
    }

    /** Returns the largest element over some axes, or NaN if one is. With no elements it is the least value of their type. */
    Tensor max(Tensor x, boolean keepDims, int... axes);

    /** Returns {@link #max(Tensor, boolean, int...)} without the reduced axes. */
    default Tensor max(Tensor x, int... axes) {
        return max(x, false, axes);
    }

    /** Returns the smallest element over some axes, or NaN if one is. With no elements it is the greatest value of their type. */
    Tensor min(Tensor x, boolean keepDims, int... axes);

    /** Returns {@link #min(Tensor, boolean, int...)} without the reduced axes. */
    default Tensor min(Tensor x, int... axes) {
        return min(x, false, axes);
    }

    /** Returns the {@code I32} index of the first largest element, or of the first NaN. Several axes count as one, in row-major order. */
    Tensor argmax(Tensor x, boolean keepDims, int... axes);

    /** Returns {@link #argmax(Tensor, boolean, int...)} without the reduced axes. */
    default Tensor argmax(Tensor x, int... axes) {
        return argmax(x, false, axes);
    }

    /** Returns the {@code I32} index of the first smallest element, or of the first NaN. Several axes count as one, in row-major order. */
    Tensor argmin(Tensor x, boolean keepDims, int... axes);

    /** Returns {@link #argmin(Tensor, boolean, int...)} without the reduced axes. */
    default Tensor argmin(Tensor x, int... axes) {
        return argmin(x, false, axes);
    }

    /** Reduces some axes, named as for {@link #sum(Tensor, boolean, int...) sum}, by a fold of your own. It is given the axis that
     * stands for them and the element there, and may use only those and constants.
     *
     * <pre>{@code ops.reduce("norm", x, (k, v) -> Reductions.dot(k, v, v).sqrt(), false, -1)}</pre>
     */
    Tensor reduce(String name, Tensor x, BiFunction<Axis, Expr, Expr> fold, boolean keepDims, int... axes);

    /** Returns the running sums along an axis. If they are {@code exclusive}, each leaves out the element in its own place. */
    Tensor cumsum(Tensor x, int axis, boolean exclusive);

    /** Returns the running sums along an axis, each with the element in its own place. */
    default Tensor cumsum(Tensor x, int axis) {
        return cumsum(x, axis, false);
    }

    /** Returns the elements along an axis in rising order. Equal ones keep their order, the two zeros are equal, and NaNs come last. */
    Tensor sort(Tensor x, int axis);

    /** Returns the {@code I32} index that each element of {@link #sort} comes from. */
    Tensor argsort(Tensor x, int axis);

    /** Returns the {@code k} largest or smallest elements along an axis, the most extreme first. The lower index wins a tie, and NaN is the largest. */
    TopK topK(Tensor x, Dim k, int axis, boolean largest);

    /** Returns the {@code k} largest elements along the last axis. */
    default TopK topK(Tensor x, int k) {
        return topK(x, Dim.of(k), -1, true);
    }

    /** Returns the {@code I32} vector 0, 1, … of this length. */
    Tensor arange(Dim length);

    /** Joins tensors along an axis, in which alone their shapes may differ. The result has their type, or is widened if they have several. */
    Tensor concat(List<Tensor> parts, int axis);

    /** Adds elements around the last dimensions of {@code x}. The lists say how many go before and after each of those. */
    Tensor pad(Tensor x, List<? extends Dim> before, List<? extends Dim> after, PadMode mode);

    /** Pads with the one element of {@code value}, which is stored in the type of {@code x}. */
    Tensor pad(Tensor x, List<? extends Dim> before, List<? extends Dim> after, Tensor value);

    /** Returns every {@code step}th index of {@link Tensor#slice(int, Dim, Dim)}, starting with its first. In a graph it copies nothing. */
    Tensor slice(Tensor x, int axis, Dim from, Dim to, int step);

    /** Reverses some axes, or all if none is named. */
    Tensor flip(Tensor x, int... axes);

    /** Repeats {@code x} as a whole, so many times along each of its dimensions. */
    Tensor tile(Tensor x, List<? extends Dim> repeats);

    /** Returns the slices across an axis that integers name, as NumPy's {@code take} does: the shape of the indices takes the place of
     * the axis. In every gather and scatter a negative index counts from the end, and one out of range throws {@code IsomerException}. */
    Tensor gather(Tensor x, Tensor indices, int axis);

    /** Returns, for each index, that element of its own line along an axis. The indices have the rank of {@code x}, and their other dimensions broadcast to it. */
    Tensor takeAlongAxis(Tensor x, Tensor indices, int axis);

    /** Returns {@code x[i, j, …]} for each row {@code (i, j, …)} of the indices. The first {@code batchDims} dimensions of the two tensors
     * correspond, and a row indexes those that follow. */
    Tensor gatherNd(Tensor x, Tensor indices, int batchDims);

    /** Returns a copy of {@code x} in which the elements that {@link #gather} would read are updated. The updates broadcast to the shape of that gather. */
    Tensor scatter(Tensor x, Tensor indices, Tensor updates, int axis, ScatterMode mode);

    /** Returns a {@link #scatter} into the elements that {@link #takeAlongAxis} would read. */
    Tensor putAlongAxis(Tensor x, Tensor indices, Tensor updates, int axis, ScatterMode mode);

    /** Returns a {@link #scatter} into the elements that {@link #gatherNd} would read, with no batch. */
    Tensor scatterNd(Tensor x, Tensor indices, Tensor updates, ScatterMode mode);

    /** Returns the rows of {@code table [rows, dim]} that the integers {@code ids} name. An id out of range is refused. */
    Tensor embedding(Tensor table, Tensor ids);

    /** Returns the rows of packed weights that the integers {@code ids} name. An id out of range is refused. */
    Tensor embedding(Weights table, Tensor ids);

    /** Returns {@link #attention(Tensor, Tensor, Tensor, Attention)} with the plain options. */
    default Tensor attention(Tensor queries, Tensor keys, Tensor values) {
        return attention(queries, keys, values, Attention.plain());
    }

    /**
     * Returns scaled dot-product attention, {@code [batch, heads, queries, valueDim]}. A query that sees no key gives
     * zeros. Memory grows with the keys, not with queries × keys.
     *
     * @param queries {@code [batch, heads, queries, dim]}
     * @param keys {@code [batch, kvHeads, keys, dim]}, where {@code kvHeads} divides {@code heads}
     * @param values {@code [batch, kvHeads, keys, valueDim]}
     */
    Tensor attention(Tensor queries, Tensor keys, Tensor values, Attention options);

    /**
     * Writes a step's keys and values to a cache, and returns causal attention over all that their sequences hold there, in
     * the shape of the queries. A token's result does not depend on where steps begin, or on the other sequences.
     *
     * @param queries {@code [tokens, heads, dim]}
     * @param keys {@code [tokens, kvHeads, dim]}, as {@code values} are, where {@code kvHeads} divides {@code heads}
     */
    Tensor attention(Tensor queries, Tensor keys, Tensor values, KvCache cache);

    /** Returns such attention over a cache that already holds the queries' own tokens, as when layers share one. It writes nothing. */
    Tensor attention(Tensor queries, KvCache cache);

    /**
     * Returns, for each channel, the weighted sum of a token and those just before it in its sequence. Zeros come before the first.
     *
     * @param x {@code [tokens, channels]}
     * @param filters {@code [taps, channels]}. The last tap weighs the token itself
     * @param state has rows of {@code (taps − 1) × channels}
     */
    Tensor causalConvolution(Tensor x, Tensor filters, RecurrentState state);

    /**
     * Runs the gated delta rule, and returns the shape of the values. Each head has a matrix {@code S}. For each token in turn,
     * {@code S ← exp(logDecay) S}, then {@code S ← S + k (beta (v − Sᵀk))ᵀ}, and the result is {@code Sᵀq}. Nothing is normalized or scaled.
     *
     * @param queries {@code [tokens, keyHeads, keyDim]}, as {@code keys} are. Each serves {@code heads ÷ keyHeads} neighbouring heads
     * @param values {@code [tokens, heads, dim]}
     * @param logDecay {@code [tokens, heads]}, as {@code beta} is
     * @param state has rows of {@code heads × keyDim × dim}
     */
    Tensor gatedDeltaRule(
            Tensor queries, Tensor keys, Tensor values, Tensor logDecay, Tensor beta, RecurrentState state);

    /**
     * Runs Mamba-2's scan, and returns the shape of {@code x}. Each head has a matrix {@code S}. For each token in turn,
     * {@code S ← exp(dt a) S + b (dt x)ᵀ}, and the result is {@code Sᵀc}.
     *
     * @param x {@code [tokens, heads, dim]}
     * @param dt {@code [tokens, heads]}: the step sizes
     * @param a {@code [heads]}
     * @param b {@code [tokens, groups, stateSize]}, as {@code c} is. Each serves {@code heads ÷ groups} neighbouring heads
     * @param state has rows of {@code heads × stateSize × dim}
     */
    Tensor selectiveScan(Tensor x, Tensor dt, Tensor a, Tensor b, Tensor c, RecurrentState state);

    /**
     * Returns the convolution of {@code x [batch, channels, …]}, which has one to three more dimensions, as neural networks have
     * it: the weights are not mirrored. The padding is zeros.
     *
     * @param weights from {@link Context#packFilters}; or a matrix {@code [outputs, channels / groups × taps]}, a channel's taps row
     *     by row, of which the first call keeps a rearranged copy until the weights close
     */
    Tensor convolve(Tensor x, Weights weights, Convolution options);

    /**
     * Returns the same convolution with {@code filters [outputs, channels / groups, taps…]}, which may change from call to call. They
     * are packed at each call, or once if they are a graph's constant.
     */
    Tensor convolve(Tensor x, Tensor filters, Convolution options);

    /**
     * Returns the convolution of {@code x - xZero} with {@code filters - filterZeros} exactly, as {@code I32}, for {@code I8} or {@code U8}
     * operands. The zero points are integers: one for the image, and one for all filters or {@code [outputs]}. Padding adds nothing.
     */
    Tensor convolveQuantized(Tensor x, Tensor xZero, Tensor filters, Tensor filterZeros, Window window, int groups);

    /**
     * Returns the same convolution with one group.
     *
     * @param filters a matrix {@code [outputs, taps × channels]}, packed as {@link WeightFormat#BYTES}. A tap's channels lie side
     *     by side, and any bytes fill them up to a multiple of 4
     */
    Tensor convolveQuantized(Tensor x, Tensor xZero, Weights filters, Tensor filterZeros, Window window);

    /** Returns the largest element under each position of the window, or NaN if one is. Padding takes no part. */
    Tensor maxPool(Tensor x, Window window);

    /** Returns the mean of the elements under each position of the window. Padding takes no part. */
    default Tensor averagePool(Tensor x, Window window) {
        return averagePool(x, window, Averaging.plain());
    }

    /** Returns such means, with options. */
    Tensor averagePool(Tensor x, Window window, Averaging options);

    /** Returns {@code x} with new sizes for some dimensions. Only {@code NEAREST} takes integers, and elements of 64 bits. */
    Tensor resize(Tensor x, Resampling options);
}
