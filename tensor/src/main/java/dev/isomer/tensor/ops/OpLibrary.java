package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Averaging;
import dev.isomer.tensor.BlockMatrix;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.ExpertWeights;
import dev.isomer.tensor.KvCache;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.PadMode;
import dev.isomer.tensor.RecurrentState;
import dev.isomer.tensor.Resampling;
import dev.isomer.tensor.Routing;
import dev.isomer.tensor.ScatterMode;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.TopK;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Pointwise;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Each method of {@link Ops}, as the op that it applies. A subclass says whether that runs at once or becomes a node. */
public abstract non-sealed class OpLibrary implements Ops {
    /** Applies an op, and returns its results. */
    public abstract List<? extends Tensor> apply(TensorOp op, List<? extends Tensor> inputs);

    /** Applies an op that has one result. */
    public final Tensor apply(TensorOp.Single op, Tensor... inputs) {
        return apply(op, List.of(inputs)).getFirst();
    }

    /** Returns the ops for the steps that come before the last of an op that is several. */
    protected Ops steps() {
        return this;
    }

    private Tensor map(Pointwise formula, Tensor... operands) {
        return apply(new Elementwise(formula, null), operands);
    }

    @Override
    public final Tensor map(String name, List<Tensor> operands, Function<List<Expr>, Expr> function) {
        if (operands.isEmpty()) {
            throw invalid(name + " needs at least one operand");
        }
        Pointwise written =
                Pointwise.written(name, operands.stream().map(Tensor::type).toList(), function);
        return apply(new Elementwise(written, null), operands).getFirst();
    }

    @Override
    public final Tensor add(Tensor a, Tensor b) {
        return map(Formula.ADD, a, b);
    }

    @Override
    public final Tensor subtract(Tensor a, Tensor b) {
        return map(Formula.SUBTRACT, a, b);
    }

    @Override
    public final Tensor multiply(Tensor a, Tensor b) {
        return map(Formula.MULTIPLY, a, b);
    }

    @Override
    public final Tensor divide(Tensor a, Tensor b) {
        return map(Formula.DIVIDE, a, b);
    }

    @Override
    public final Tensor minimum(Tensor a, Tensor b) {
        return map(Formula.MINIMUM, a, b);
    }

    @Override
    public final Tensor maximum(Tensor a, Tensor b) {
        return map(Formula.MAXIMUM, a, b);
    }

    @Override
    public final Tensor negative(Tensor x) {
        return map(UnaryFunction.NEGATIVE, x);
    }

    @Override
    public final Tensor abs(Tensor x) {
        return map(UnaryFunction.ABS, x);
    }

    @Override
    public final Tensor sign(Tensor x) {
        return map(UnaryFunction.SIGN, x);
    }

    @Override
    public final Tensor relu(Tensor x) {
        return map(UnaryFunction.RELU, x);
    }

    @Override
    public final Tensor floor(Tensor x) {
        return map(UnaryFunction.FLOOR, x);
    }

    @Override
    public final Tensor ceil(Tensor x) {
        return map(UnaryFunction.CEIL, x);
    }

    @Override
    public final Tensor round(Tensor x) {
        return map(UnaryFunction.ROUND, x);
    }

    @Override
    public final Tensor reciprocal(Tensor x) {
        return map(UnaryFunction.RECIPROCAL, x);
    }

    @Override
    public final Tensor sqrt(Tensor x) {
        return map(UnaryFunction.SQRT, x);
    }

    @Override
    public final Tensor exp(Tensor x) {
        return map(UnaryFunction.EXP, x);
    }

    @Override
    public final Tensor log(Tensor x) {
        return map(UnaryFunction.LOG, x);
    }

    @Override
    public final Tensor sin(Tensor x) {
        return map(UnaryFunction.SIN, x);
    }

    @Override
    public final Tensor cos(Tensor x) {
        return map(UnaryFunction.COS, x);
    }

    @Override
    public final Tensor tan(Tensor x) {
        return map(UnaryFunction.TAN, x);
    }

    @Override
    public final Tensor sigmoid(Tensor x) {
        return map(UnaryFunction.SIGMOID, x);
    }

    @Override
    public final Tensor tanh(Tensor x) {
        return map(UnaryFunction.TANH, x);
    }

    @Override
    public final Tensor expm1(Tensor x) {
        return map(UnaryFunction.EXPM1, x);
    }

    @Override
    public final Tensor softplus(Tensor x) {
        return map(UnaryFunction.SOFTPLUS, x);
    }

    @Override
    public final Tensor erf(Tensor x) {
        return map(UnaryFunction.ERF, x);
    }

    @Override
    public final Tensor bitwiseNot(Tensor x) {
        return map(UnaryFunction.BITWISE_NOT, x);
    }

    @Override
    public final Tensor bitwiseAnd(Tensor a, Tensor b) {
        return map(Formula.BITWISE_AND, a, b);
    }

    @Override
    public final Tensor bitwiseOr(Tensor a, Tensor b) {
        return map(Formula.BITWISE_OR, a, b);
    }

    @Override
    public final Tensor bitwiseXor(Tensor a, Tensor b) {
        return map(Formula.BITWISE_XOR, a, b);
    }

    @Override
    public final Tensor remainder(Tensor a, Tensor b) {
        return map(Formula.REMAINDER, a, b);
    }

    @Override
    public final Tensor power(Tensor base, Tensor exponent) {
        return map(Formula.POWER, base, exponent);
    }

    @Override
    public final Tensor clip(Tensor x, Tensor least, Tensor most) {
        return map(Formula.CLIP, x, least, most);
    }

    @Override
    public final Tensor equal(Tensor a, Tensor b) {
        return map(Condition.EQUAL, a, b);
    }

    @Override
    public final Tensor notEqual(Tensor a, Tensor b) {
        return map(Condition.NOT_EQUAL, a, b);
    }

    @Override
    public final Tensor less(Tensor a, Tensor b) {
        return map(Condition.LESS, a, b);
    }

    @Override
    public final Tensor lessEqual(Tensor a, Tensor b) {
        return map(Condition.LESS_EQUAL, a, b);
    }

    @Override
    public final Tensor greater(Tensor a, Tensor b) {
        return map(Condition.GREATER, a, b);
    }

    @Override
    public final Tensor greaterEqual(Tensor a, Tensor b) {
        return map(Condition.GREATER_EQUAL, a, b);
    }

    @Override
    public final Tensor isNaN(Tensor x) {
        return map(Condition.IS_NAN, x);
    }

    @Override
    public final Tensor logicalNot(Tensor x) {
        return map(Condition.LOGICAL_NOT, x);
    }

    @Override
    public final Tensor logicalAnd(Tensor a, Tensor b) {
        return map(Condition.LOGICAL_AND, a, b);
    }

    @Override
    public final Tensor logicalOr(Tensor a, Tensor b) {
        return map(Condition.LOGICAL_OR, a, b);
    }

    @Override
    public final Tensor logicalXor(Tensor a, Tensor b) {
        return map(Condition.LOGICAL_XOR, a, b);
    }

    @Override
    public final Tensor where(Tensor condition, Tensor then, Tensor otherwise) {
        return map(Formula.WHERE, condition, then, otherwise);
    }

    @Override
    public final Tensor checked(Tensor x, Tensor condition, String problem) {
        return apply(new Checked(problem), x, condition);
    }

    @Override
    public final Tensor vectorOf(List<? extends Dim> extents) {
        return apply(new SizeVector(List.of(Shapes.of(extents))));
    }

    @Override
    public final Tensor convert(Tensor x, ElementType type) {
        return apply(new Elementwise(Formula.CONVERT, type), x);
    }

    @Override
    public final Tensor silu(Tensor x) {
        return map(Formula.SILU, x);
    }

    @Override
    public final Tensor gelu(Tensor x) {
        return map(Formula.GELU, x);
    }

    @Override
    public final Tensor geluTanh(Tensor x) {
        return map(Formula.GELU_TANH, x);
    }

    @Override
    public final Tensor matmul(Tensor a, Tensor b) {
        return apply(new MatrixProduct(), a, b);
    }

    @Override
    public final Tensor matmulQuantized(Tensor a, Tensor aZero, Tensor b, Tensor bZero) {
        return apply(new QuantizedMatmul(), a, aZero, b, bZero);
    }

    @Override
    public final Tensor matmulQuantized(Tensor a, Tensor aZero, Weights b, Tensor bZero) {
        return apply(new PackedMatmul(PackedWeights.of(b)), a, aZero, bZero);
    }

    @Override
    public final Tensor matmulBlocks(Tensor x, BlockMatrix weights, boolean rounded) {
        return apply(new BlockMatmul(weights.bits(), rounded), x, weights.codes(), weights.scales(), weights.zeros());
    }

    @Override
    public final Tensor convolveQuantized(
            Tensor x, Tensor xZero, Tensor filters, Tensor filterZeros, Window window, int groups) {
        return apply(new QuantizedConvolve(null, window, groups), x, xZero, filterZeros, filters);
    }

    @Override
    public final Tensor convolveQuantized(Tensor x, Tensor xZero, Weights filters, Tensor filterZeros, Window window) {
        return apply(new QuantizedConvolve(PackedWeights.of(filters), window, 1), x, xZero, filterZeros);
    }

    @Override
    public final Tensor linear(Tensor x, Weights weights) {
        return apply(new Linear(PackedWeights.of(weights)), x);
    }

    @Override
    public final Routing groupByExpert(Tensor ids, int experts) {
        List<? extends Tensor> made = apply(new GroupByExpert(experts), List.of(ids));
        return new GroupByExpert.Groups(experts, made.get(0), made.get(1), made.get(2));
    }

    @Override
    public final Tensor expertLinear(Tensor x, ExpertWeights weights, Routing routing) {
        return routed(new ExpertLinear((PackedExperts) weights, true), x, routing);
    }

    @Override
    public final Tensor groupedLinear(Tensor rows, ExpertWeights weights, Routing routing) {
        return routed(new ExpertLinear((PackedExperts) weights, false), rows, routing);
    }

    private Tensor routed(ExpertLinear op, Tensor x, Routing routing) {
        int experts = ((GroupByExpert.Groups) routing).count();
        if (experts != op.weights().experts()) {
            throw invalid(op.name() + " got a routing among " + experts + " experts, and the weights " + op.weights());
        }
        return apply(op, x, routing.experts(), routing.tokens(), routing.rows());
    }

    @Override
    public final Tensor combineExperts(Tensor rows, Routing routing, Tensor weights) {
        return apply(new CombineExperts(), rows, routing.rows(), weights);
    }

    @Override
    public final Tensor softmax(Tensor x) {
        return apply(new Rowwise(Rowwise.Kind.SOFTMAX, 0), x);
    }

    @Override
    public final Tensor logSoftmax(Tensor x) {
        return new Composites(steps(), this).logSoftmax(x);
    }

    @Override
    public final Tensor logSumExp(Tensor x, boolean keepDims, int... axes) {
        return new Composites(steps(), this).logSumExp(x, keepDims, axes);
    }

    @Override
    public final Tensor triu(Tensor x, Tensor diagonal) {
        return new Composites(steps(), this).triangle(x, diagonal, true);
    }

    @Override
    public final Tensor tril(Tensor x, Tensor diagonal) {
        return new Composites(steps(), this).triangle(x, diagonal, false);
    }

    @Override
    public final Tensor oneHot(Tensor indices, Dim depth) {
        return new Composites(steps(), this).oneHot(indices, depth);
    }

    @Override
    public final Tensor depthToSpace(Tensor x, int block, boolean blockFirst) {
        return new Composites(steps(), this).depthToSpace(x, block, blockFirst);
    }

    @Override
    public final Tensor spaceToDepth(Tensor x, int block, boolean blockFirst) {
        return new Composites(steps(), this).spaceToDepth(x, block, blockFirst);
    }

    @Override
    public final Tensor rmsNorm(Tensor x, Tensor weight, float epsilon) {
        return apply(new Rowwise(Rowwise.Kind.RMS_NORM, epsilon), x, weight);
    }

    @Override
    public final Tensor layerNorm(Tensor x, Tensor weight, Tensor bias, float epsilon) {
        return apply(new Rowwise(Rowwise.Kind.LAYER_NORM, epsilon), x, weight, bias);
    }

    @Override
    public final Tensor rope(Tensor x, Tensor cos, Tensor sin) {
        return apply(new Rope(false), x, cos, sin);
    }

    @Override
    public final Tensor ropeNeighbours(Tensor x, Tensor cos, Tensor sin) {
        return apply(new Rope(true), x, cos, sin);
    }

    @Override
    public final Tensor sum(Tensor x, boolean keepDims, int... axes) {
        return reduce(Reducer.Statistic.SUM, x, keepDims, axes);
    }

    @Override
    public final Tensor mean(Tensor x, boolean keepDims, int... axes) {
        return reduce(Reducer.Statistic.MEAN, x, keepDims, axes);
    }

    @Override
    public final Tensor prod(Tensor x, boolean keepDims, int... axes) {
        return reduce(Reducer.Statistic.PROD, x, keepDims, axes);
    }

    @Override
    public final Tensor max(Tensor x, boolean keepDims, int... axes) {
        return reduce(Reducer.Statistic.MAX, x, keepDims, axes);
    }

    @Override
    public final Tensor min(Tensor x, boolean keepDims, int... axes) {
        return reduce(Reducer.Statistic.MIN, x, keepDims, axes);
    }

    @Override
    public final Tensor argmax(Tensor x, boolean keepDims, int... axes) {
        return reduce(Reducer.Statistic.ARGMAX, x, keepDims, axes);
    }

    @Override
    public final Tensor argmin(Tensor x, boolean keepDims, int... axes) {
        return reduce(Reducer.Statistic.ARGMIN, x, keepDims, axes);
    }

    @Override
    public final Tensor reduce(
            String name, Tensor x, BiFunction<Axis, Expr, Expr> fold, boolean keepDims, int... axes) {
        return reduce(new Reducer.UserFold(name, fold), x, keepDims, axes);
    }

    private Tensor reduce(Reducer reducer, Tensor x, boolean keepDims, int[] axes) {
        return apply(new Reduce(reducer, ShapeRules.axes(reducer.op(), x, axes), keepDims), x);
    }

    @Override
    public final Tensor cumsum(Tensor x, int axis, boolean exclusive) {
        return apply(new CumulativeSum(axis, exclusive), x);
    }

    @Override
    public final Tensor sort(Tensor x, int axis) {
        return apply(new Sort(Sort.Gives.VALUES, axis, (Size) x.dim(axis), false), List.of(x))
                .getFirst();
    }

    @Override
    public final Tensor argsort(Tensor x, int axis) {
        return apply(new Sort(Sort.Gives.INDICES, axis, (Size) x.dim(axis), false), List.of(x))
                .getFirst();
    }

    @Override
    public final TopK topK(Tensor x, Dim k, int axis, boolean largest) {
        List<? extends Tensor> found = apply(new Sort(Sort.Gives.BOTH, axis, (Size) k, largest), List.of(x));
        return new TopK(found.getFirst(), found.getLast());
    }

    @Override
    public final Tensor arange(Dim length) {
        return apply(new Arange((Size) length));
    }

    @Override
    public final Tensor concat(List<Tensor> parts, int axis) {
        return apply(new Concat(axis), parts).getFirst();
    }

    @Override
    public final Tensor pad(Tensor x, List<? extends Dim> before, List<? extends Dim> after, PadMode mode) {
        return apply(new Pad(sizes(before), sizes(after), mode), x);
    }

    @Override
    public final Tensor pad(Tensor x, List<? extends Dim> before, List<? extends Dim> after, Tensor value) {
        return apply(new Pad(sizes(before), sizes(after), PadMode.CONSTANT), x, value);
    }

    private static List<Size> sizes(List<? extends Dim> dims) {
        return List.of(Shapes.of(dims));
    }

    @Override
    public final Tensor slice(Tensor x, int axis, Dim from, Dim to, int step) {
        return apply(new StepSlice(axis, step), x.slice(axis, from, to));
    }

    @Override
    public final Tensor flip(Tensor x, int... axes) {
        return apply(new Flip(ShapeRules.axes("flip", x, axes)), x);
    }

    @Override
    public final Tensor tile(Tensor x, List<? extends Dim> repeats) {
        return apply(new Tile(sizes(repeats)), x);
    }

    @Override
    public final Tensor gather(Tensor x, Tensor indices, int axis) {
        return apply(new GatherOp(new Indexing(Indexing.Style.SLICES, axis)), x, indices);
    }

    @Override
    public final Tensor takeAlongAxis(Tensor x, Tensor indices, int axis) {
        return apply(new GatherOp(new Indexing(Indexing.Style.ALONG_AXIS, axis)), x, indices);
    }

    @Override
    public final Tensor gatherNd(Tensor x, Tensor indices, int batchDims) {
        return apply(new GatherOp(new Indexing(Indexing.Style.ROWS, batchDims)), x, indices);
    }

    @Override
    public final Tensor scatter(Tensor x, Tensor indices, Tensor updates, int axis, ScatterMode mode) {
        return apply(new ScatterOp(new Indexing(Indexing.Style.SLICES, axis), mode), x, indices, updates);
    }

    @Override
    public final Tensor putAlongAxis(Tensor x, Tensor indices, Tensor updates, int axis, ScatterMode mode) {
        return apply(new ScatterOp(new Indexing(Indexing.Style.ALONG_AXIS, axis), mode), x, indices, updates);
    }

    @Override
    public final Tensor scatterNd(Tensor x, Tensor indices, Tensor updates, ScatterMode mode) {
        return apply(new ScatterOp(new Indexing(Indexing.Style.ROWS, 0), mode), x, indices, updates);
    }

    @Override
    public final Tensor embedding(Tensor table, Tensor ids) {
        return apply(new RowLookup(null), ids, table);
    }

    @Override
    public final Tensor embedding(Weights table, Tensor ids) {
        return apply(new RowLookup(PackedWeights.of(table)), ids);
    }

    @Override
    public final Tensor attention(Tensor queries, Tensor keys, Tensor values, Attention options) {
        List<Tensor> inputs = new ArrayList<>(List.of(queries, keys, values));
        options.mask().ifPresent(inputs::add);
        options.sinks().ifPresent(inputs::add);
        options.lengths().ifPresent(inputs::add);
        DenseAttention op = new DenseAttention(
                options.scale().orElse(null),
                options.causal(),
                options.mask().isPresent(),
                options.sinks().isPresent(),
                options.lengths().isPresent());
        return apply(op, inputs).getFirst();
    }

    @Override
    public final Tensor attention(Tensor queries, Tensor keys, Tensor values, KvCache cache) {
        if (cache.tensors().isEmpty()) {
            return new Composites(steps(), this).uncachedAttention(queries, keys, values, cache);
        }
        return apply(
                        new CachedAttention(PagedAttention.of(cache), null),
                        CachedAttention.inputs(queries, keys, values, cache))
                .getFirst();
    }

    @Override
    public final Tensor attention(Tensor queries, KvCache cache) {
        return apply(PagedAttention.of(cache), PagedAttention.inputs(queries, cache))
                .getFirst();
    }

    @Override
    public final Tensor causalConvolution(Tensor x, Tensor filters, RecurrentState state) {
        return apply(new CausalConvolution(!state.tensors().isEmpty()), state, x, filters);
    }

    @Override
    public final Tensor gatedDeltaRule(
            Tensor queries, Tensor keys, Tensor values, Tensor logDecay, Tensor beta, RecurrentState state) {
        return apply(
                new LinearAttention(/* deltaRule= */ true, !state.tensors().isEmpty()),
                state,
                queries,
                keys,
                values,
                logDecay,
                beta);
    }

    @Override
    public final Tensor selectiveScan(Tensor x, Tensor dt, Tensor a, Tensor b, Tensor c, RecurrentState state) {
        return apply(
                new LinearAttention(/* deltaRule= */ false, !state.tensors().isEmpty()), state, c, b, x, a, dt);
    }

    private Tensor apply(TensorOp op, RecurrentState state, Tensor... operands) {
        List<Tensor> inputs = new ArrayList<>(List.of(operands));
        inputs.addAll(state.tensors());
        return apply(op, inputs).getFirst();
    }

    @Override
    public final Tensor convolve(Tensor x, Weights weights, Convolution options) {
        return convolve(List.of(x), Objects.requireNonNull(weights, "weights"), options);
    }

    @Override
    public final Tensor convolve(Tensor x, Tensor filters, Convolution options) {
        return convolve(List.of(x, filters), null, options);
    }

    private Tensor convolve(List<Tensor> leading, @Nullable Weights weights, Convolution options) {
        List<Tensor> inputs = new ArrayList<>(leading);
        options.bias().ifPresent(inputs::add);
        options.residual().ifPresent(inputs::add);
        Convolve op = new Convolve(
                weights,
                options.window(),
                options.groups(),
                options.outputPadding(),
                options.bias().isPresent(),
                options.residual().isPresent(),
                options.activation());
        return apply(op, inputs).getFirst();
    }

    @Override
    public final Tensor maxPool(Tensor x, Window window) {
        return apply(new WindowPooling(null, window), x);
    }

    @Override
    public final Tensor averagePool(Tensor x, Window window, Averaging options) {
        return apply(new WindowPooling(Objects.requireNonNull(options, "options"), window), x);
    }

    @Override
    public final Tensor resize(Tensor x, Resampling options) {
        return apply(new Resize(options), x);
    }
}
