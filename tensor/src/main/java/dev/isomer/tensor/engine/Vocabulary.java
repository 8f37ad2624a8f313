package dev.isomer.tensor.engine;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.ops.AttentionCalls;
import dev.isomer.tensor.ops.Call;
import dev.isomer.tensor.ops.Elementwise;
import dev.isomer.tensor.ops.Embedding;
import dev.isomer.tensor.ops.Formula;
import dev.isomer.tensor.ops.Linear;
import dev.isomer.tensor.ops.Matmul;
import dev.isomer.tensor.ops.Rope;
import dev.isomer.tensor.ops.Rowwise;
import dev.isomer.tensor.ops.Site;
import java.util.List;

/** The ops, each as the call that it makes. A subclass says where results go and when calls run. */
public abstract sealed class Vocabulary implements Ops, Site permits Session, Session.Into, Recording {
    /** Runs a call, or keeps it. */
    public abstract void submit(Call call);

    /** Returns the vocabulary for an op's intermediate results. */
    Vocabulary intermediates() {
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

    /** Submits a call whose operands are views of {@code output}, and returns what the op returns. */
    View finish(Call call) {
        submit(call);
        return call.result();
    }

    private View map(Formula formula, Tensor... operands) {
        return finish(Elementwise.call(this, formula, List.of(operands), null));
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
        return finish(Elementwise.call(this, Formula.CONVERT, List.of(x), type));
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
        return finish(Matmul.call(this, (View) a, (View) b));
    }

    @Override
    public final View linear(Tensor x, Weights weights) {
        return finish(Linear.call(this, (View) x, (PackedWeights) weights));
    }

    @Override
    public final View softmax(Tensor x) {
        return finish(Rowwise.call(this, Rowwise.Kind.SOFTMAX, (View) x, List.of(), 0));
    }

    @Override
    public final View rmsNorm(Tensor x, Tensor weight, float epsilon) {
        return finish(Rowwise.call(this, Rowwise.Kind.RMS_NORM, (View) x, List.of((View) weight), epsilon));
    }

    @Override
    public final View layerNorm(Tensor x, Tensor weight, Tensor bias, float epsilon) {
        return finish(
                Rowwise.call(this, Rowwise.Kind.LAYER_NORM, (View) x, List.of((View) weight, (View) bias), epsilon));
    }

    @Override
    public final View rope(Tensor x, Tensor cos, Tensor sin) {
        return finish(Rope.call(this, (View) x, (View) cos, (View) sin));
    }

    @Override
    public final View embedding(Tensor table, Tensor ids) {
        return finish(Embedding.call(this, (View) table, (View) ids));
    }

    @Override
    public final View embedding(Weights table, Tensor ids) {
        return finish(Embedding.call(this, (PackedWeights) table, (View) ids));
    }

    @Override
    public final View attention(Tensor queries, Tensor keys, Tensor values, Attention options) {
        return finish(AttentionCalls.dense(this, (View) queries, (View) keys, (View) values, options));
    }
}
