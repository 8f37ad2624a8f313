package dev.isomer.tensor.engine;

import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.graph.Tracer;
import dev.isomer.tensor.ops.AttentionCalls;
import dev.isomer.tensor.ops.Call;
import dev.isomer.tensor.ops.Convolve;
import dev.isomer.tensor.ops.Elementwise;
import dev.isomer.tensor.ops.Embedding;
import dev.isomer.tensor.ops.Formula;
import dev.isomer.tensor.ops.Linear;
import dev.isomer.tensor.ops.Matmul;
import dev.isomer.tensor.ops.Pool;
import dev.isomer.tensor.ops.Rope;
import dev.isomer.tensor.ops.Rowwise;
import dev.isomer.tensor.ops.Site;
import dev.isomer.tensor.ops.Use;
import dev.isomer.tensor.quantized.QuantizedLinear;
import dev.isomer.tensor.quantized.QuantizedRows;
import dev.isomer.tensor.quantized.Rounding;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The ops, each as the call that it makes. A subclass says where results go and when calls run. */
public abstract sealed class Vocabulary implements Ops, Site permits Session, Into, InArena, Immediate, Tracer {
    /** Runs a call, or keeps it, and returns what the op returns. */
    public abstract View submit(Use use, Call call);

    /** Returns the vocabulary for an op's intermediate results. */
    public Vocabulary intermediates() {
        return this;
    }

    @Override
    public final View rows(View x) {
        if (x.rank() == 0) {
            throw View.invalid("the op works along the last dimension, and " + x + " has none");
        }
        long[] leading = x.shape();
        leading[leading.length - 1] = 1;
        View rows = x.reshaped(Views.size(leading), x.shape(-1));
        return rows != null ? rows : rows(intermediates().convert(x, x.type()));
    }

    private View map(Formula formula, Tensor... operands) {
        return mapTo(null, formula, operands);
    }

    private View mapTo(@Nullable ElementType type, Formula formula, Tensor... operands) {
        return submit(
                Use.of(formula.op(), operands).with(Use.FORMULA, formula),
                Elementwise.call(this, formula, List.of(operands), type));
    }

    @Override
    public final View add(Tensor a, Tensor b) {
        return map(Formula.ADD, a, b);
    }

    @Override
    public final View subtract(Tensor a, Tensor b) {
        return map(Formula.SUBTRACT, a, b);
    }

    @Override
    public final View multiply(Tensor a, Tensor b) {
        return map(Formula.MULTIPLY, a, b);
    }

    @Override
    public final View divide(Tensor a, Tensor b) {
        return map(Formula.DIVIDE, a, b);
    }

    @Override
    public final View minimum(Tensor a, Tensor b) {
        return map(Formula.MINIMUM, a, b);
    }

    @Override
    public final View maximum(Tensor a, Tensor b) {
        return map(Formula.MAXIMUM, a, b);
    }

    @Override
    public final View convert(Tensor x, ElementType type) {
        return mapTo(type, Formula.CONVERT, x);
    }

    @Override
    public final View silu(Tensor x) {
        return map(Formula.SILU, x);
    }

    @Override
    public final View gelu(Tensor x) {
        return map(Formula.GELU, x);
    }

    @Override
    public final View geluTanh(Tensor x) {
        return map(Formula.GELU_TANH, x);
    }

    @Override
    public final View matmul(Tensor a, Tensor b) {
        return submit(Use.of("matmul", a, b), Matmul.call(this, (View) a, (View) b));
    }

    @Override
    public final View linear(Tensor x, Weights weights) {
        PackedWeights packed = (PackedWeights) weights;
        if (!weights.format().quantized()) {
            return submit(packed("linear", x, weights), Linear.call(this, (View) x, packed));
        }
        View result = Linear.result(this, (View) x, packed);
        Call rounded = intermediates().rounded((View) x, Rounding.of(x.type(), weights.format()));
        long[] leading = Arrays.copyOf(x.shape(), x.rank() - 1);
        return submit(
                quantized("linear", x),
                QuantizedLinear.call(packed.planes(), packed.views(), rounded, Views.size(leading), result));
    }

    /** Rounds activations for a quantized product, and returns the call that holds the results. */
    protected Call rounded(View x, Rounding rounding) {
        Call call = rounding.call(this, x.dense() ? x : convert(x, x.type()));
        submit(quantized("round", x), call);
        return call;
    }

    private static Use quantized(String op, Tensor x) {
        return Use.of(op, x).with(Use.FOREIGN, "an op on quantized weights");
    }

    @Override
    public final View softmax(Tensor x) {
        return submit(Use.of("softmax", x), Rowwise.call(this, Rowwise.Kind.SOFTMAX, (View) x, List.of(), 0));
    }

    @Override
    public final View rmsNorm(Tensor x, Tensor weight, float epsilon) {
        return submit(
                Use.of("rmsNorm", x, weight).with("epsilon", epsilon),
                Rowwise.call(this, Rowwise.Kind.RMS_NORM, (View) x, List.of((View) weight), epsilon));
    }

    @Override
    public final View layerNorm(Tensor x, Tensor weight, Tensor bias, float epsilon) {
        return submit(
                Use.of("layerNorm", x, weight, bias).with("epsilon", epsilon),
                Rowwise.call(this, Rowwise.Kind.LAYER_NORM, (View) x, List.of((View) weight, (View) bias), epsilon));
    }

    @Override
    public final View rope(Tensor x, Tensor cos, Tensor sin) {
        return submit(Use.of("rope", x, cos, sin), Rope.call(this, (View) x, (View) cos, (View) sin));
    }

    @Override
    public final View embedding(Tensor table, Tensor ids) {
        return submit(Use.of("embedding", ids, table), Embedding.call(this, (View) table, (View) ids));
    }

    @Override
    public final View embedding(Weights table, Tensor ids) {
        if (table.format().quantized()) {
            Embedding.requireIntegers((View) ids);
            PackedWeights packed = (PackedWeights) table;
            View dense = ((View) ids).dense() ? (View) ids : intermediates().convert(ids, ids.type());
            return submit(
                    quantized("embedding", ids), QuantizedRows.call(this, packed.planes(), packed.views(), dense));
        }
        return submit(packed("embedding", ids, table), Embedding.call(this, (PackedWeights) table, (View) ids));
    }

    @Override
    public final View attention(Tensor queries, Tensor keys, Tensor values, Attention options) {
        Use use = options.mask().isPresent()
                ? Use.of("attention", queries, keys, values, options.mask().get())
                : Use.of("attention", queries, keys, values);
        return submit(
                use.with("options", options),
                AttentionCalls.dense(this, (View) queries, (View) keys, (View) values, options));
    }

    @Override
    public final View convolve(Tensor x, Weights weights, Convolution options) {
        if (weights.format().quantized()) {
            throw new IsomerException(Reason.UNSUPPORTED, "convolve takes float weights, not " + weights);
        }
        Use use = packed("convolve", x, weights).with("options", options);
        List<View> inputs = new ArrayList<>(use.inputs());
        options.bias().ifPresent(bias -> inputs.add((View) bias));
        options.residual().ifPresent(residual -> inputs.add((View) residual));
        return submit(
                new Use(use.op(), inputs, use.attributes()),
                Convolve.call(this, (View) x, (PackedWeights) weights, options));
    }

    @Override
    public final View maxPool(Tensor x, Window window) {
        return submit(Use.of("maxPool", x).with("window", window), Pool.call(this, false, (View) x, window));
    }

    @Override
    public final View averagePool(Tensor x, Window window) {
        return submit(Use.of("averagePool", x).with("window", window), Pool.call(this, true, (View) x, window));
    }

    private static Use packed(String op, Tensor x, Weights weights) {
        return Use.of(op, x, ((PackedWeights) weights).panels()).with("weights", weights);
    }
}
