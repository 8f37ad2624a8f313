package dev.isomer.tensor.ops;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.KvCache;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Pointwise;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Each method of {@link Ops}, as the op that it applies. A subclass says whether that runs at once or becomes a node. */
public abstract non-sealed class OpLibrary implements Ops {
    /** Applies an op, and returns its results. */
    public abstract List<? extends Tensor> apply(TensorOp op, List<? extends Tensor> inputs);

    /** Applies an op that has one result. */
    public final Tensor apply(TensorOp.Single op, Tensor... inputs) {
        return apply(op, List.of(inputs)).getFirst();
    }

    private Tensor map(Formula formula, Tensor... operands) {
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
        return apply(new Matmul(), a, b);
    }

    @Override
    public final Tensor linear(Tensor x, Weights weights) {
        return apply(new Linear((PackedWeights) weights), x);
    }

    @Override
    public final Tensor softmax(Tensor x) {
        return apply(new Rowwise(Rowwise.Kind.SOFTMAX, 0), x);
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
    public final Tensor embedding(Tensor table, Tensor ids) {
        return apply(new RowLookup(null), ids, table);
    }

    @Override
    public final Tensor embedding(Weights table, Tensor ids) {
        return apply(new RowLookup((PackedWeights) table), ids);
    }

    @Override
    public final Tensor attention(Tensor queries, Tensor keys, Tensor values, Attention options) {
        List<Tensor> inputs = new ArrayList<>(List.of(queries, keys, values));
        options.mask().ifPresent(inputs::add);
        options.lengths().ifPresent(inputs::add);
        DenseAttention op = new DenseAttention(
                options.scale().orElse(null),
                options.causal(),
                options.mask().isPresent(),
                options.lengths().isPresent());
        return apply(op, inputs).getFirst();
    }

    @Override
    public final Tensor attention(Tensor queries, Tensor keys, Tensor values, KvCache cache) {
        List<Tensor> inputs = new ArrayList<>(List.of(queries, keys, values));
        inputs.addAll(cache.tensors());
        return apply(new CachedAttention(cache.scale().orElse(null), cache.window()), inputs)
                .getFirst();
    }

    @Override
    public final Tensor convolve(Tensor x, Weights weights, Convolution options) {
        List<Tensor> inputs = new ArrayList<>(List.of(x));
        options.bias().ifPresent(inputs::add);
        options.residual().ifPresent(inputs::add);
        Convolve op = new Convolve(
                (PackedWeights) weights,
                options.window(),
                options.groups(),
                options.bias().isPresent(),
                options.residual().isPresent(),
                options.activation());
        return apply(op, inputs).getFirst();
    }

    @Override
    public final Tensor maxPool(Tensor x, Window window) {
        return apply(new Pooling2d(false, window), x);
    }

    @Override
    public final Tensor averagePool(Tensor x, Window window) {
        return apply(new Pooling2d(true, window), x);
    }
}
