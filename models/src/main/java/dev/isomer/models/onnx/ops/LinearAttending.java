package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.State;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Window;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The layers of a recurrent language model, which take their state as an input and give it as an output. */
final class LinearAttending extends OnnxNode {
    LinearAttending(OnnxNode node) {
        super(node);
    }

    static void define(Section<LinearAttending> table) {
        InputRule alike = LIKE_FIRST.optional();
        table.add("CausalConvWithState", 27, LinearAttending::convolve)
                .takes(FLOAT, LIKE_FIRST, alike, alike)
                .reads("dilation")
                .choice("activation", "none", "silu", "swish")
                .outputs(2);
        table.add("LinearAttention", 27, LinearAttending::attend)
                .takes(FLOAT, LIKE_FIRST, LIKE_FIRST, FLOAT.optional(), alike, alike)
                .reads("chunk_size", "kv_num_heads", "q_num_heads", "v_num_heads", "scale")
                .choice("update_rule", "gated_delta", "linear", "gated", "delta")
                .outputs(2);
    }

    private Tensor convolve() {
        Tensor x = widened(input(0));
        require(x.rank() == 3 && input(1).rank() == 3, "it takes three dimensions, not " + x + " and " + input(1));
        Window window = Window.of((int) input(1).shape(2)).withDilation(integer("dilation", 1));
        Dim kept = Dim.of(window.spans().getFirst().reach() - 1);
        Tensor past = has(3) ? input(3) : scalar(0);
        Tensor whole = ops.concat(List.of(past.broadcastTo(List.of(x.dim(0), x.dim(1), kept)), x), 2);
        give(1, type(0), whole.slice(2, x.dim(2), whole.dim(2)));
        Convolution options = Convolution.of(window).withGroups((int) x.shape(1));
        Tensor y = ops.convolve(whole, input(1), has(2) ? options.withBias(input(2)) : options);
        return choice("activation").equals("none") ? y : ops.silu(y);
    }

    /** Returns {@code [batch, tokens, heads × width]} with a dimension for the heads. Each is repeated until there are {@code wanted}. */
    private Tensor heads(int input, long heads, long wanted) {
        Tensor x = widened(input(input));
        boolean fits = x.rank() == 3 && heads > 0 && wanted >= heads && wanted % heads == 0 && x.shape(2) % heads == 0;
        require(fits, x + " does not make " + heads + " heads that serve " + wanted);
        Dim width = x.dim(2).div(heads);
        Tensor repeated = reshape(x, List.of(x.dim(0), x.dim(1), Dim.of(heads), ONE, width))
                .broadcastTo(List.of(x.dim(0), x.dim(1), Dim.of(heads), Dim.of(wanted / heads), width));
        return reshape(repeated, List.of(x.dim(0), x.dim(1), Dim.of(wanted), width));
    }

    private Tensor attend() {
        boolean gated = choice("update_rule").startsWith("gated");
        boolean delta = choice("update_rule").endsWith("delta");
        require(
                gated == has(4) && delta == has(5),
                "it needs decay exactly for a gated rule, and beta exactly for a delta rule");
        int heads = integer("v_num_heads", 0) == 0 ? integer("kv_num_heads") : integer("v_num_heads");
        int outputs = Math.max(heads, integer("q_num_heads"));
        Tensor q = heads(0, integer("q_num_heads"), outputs);
        Tensor k = heads(1, integer("kv_num_heads"), heads);
        Tensor v = heads(2, heads, heads);
        Map<String, Tensor> inputs = new HashMap<>(Map.of("k", k, "v", v));
        inputs.put("q", reshape(q, List.of(q.dim(0), q.dim(1), k.dim(2), Dim.of(outputs / heads), q.dim(3))));
        inputs.put(
                "past",
                widened(has(3) ? input(3) : scalar(0)).broadcastTo(List.of(k.dim(0), k.dim(2), k.dim(3), v.dim(3))));
        inputs.put("decay", (gated ? ops.exp(heads(4, heads, heads)) : scalar(1)).broadcastTo(k.dims()));
        if (delta) {
            inputs.put("beta", widened(input(5)).broadcastTo(k.dims().subList(0, 3)));
        }
        List<Tensor> results = applied(recurrence(k.shape(3), v.shape(3), delta), inputs);
        give(1, has(3) ? type(3) : type(0), results.getLast());
        float scale = real("scale", 0) == 0 ? (float) (1 / Math.sqrt((double) k.shape(3))) : real("scale", 0);
        return reshape(
                ops.multiply(results.getFirst(), scalar(scale)),
                List.of(q.dim(0), q.dim(1), v.dim(3).times(outputs)));
    }

    /** Unlike the library's delta rule, each row of a head's matrix may decay at its own rate, and several queries read one matrix. */
    private static Algorithm recurrence(long keyWidth, long valueWidth, boolean delta) {
        Axis b = Axis.dynamic("b");
        Axis t = Axis.dynamic("t");
        Axis h = Axis.dynamic("h");
        Axis g = Axis.dynamic("g");
        Axis i = Axis.of("i", keyWidth);
        Axis j = Axis.of("j", valueWidth);
        Expr key = Input.f32("k", b, t, h, i).at(b, t, h, i);
        Expr value = Input.f32("v", b, t, h, j).at(b, t, h, j);
        State matrix = State.of(
                "matrix", t, List.of(b, h, i, j), Input.f32("past", b, h, i, j).at(b, h, i, j));
        Expr decayed = matrix.before()
                .at(b, h, i, j)
                .mul(Input.f32("decay", b, t, h, i).at(b, t, h, i));
        if (delta) {
            Expr error = value.sub(Reductions.dot(i, key, decayed))
                    .mul(Input.f32("beta", b, t, h).at(b, t, h));
            value = Stage.of("error", List.of(b, t, h, j), error).at(b, t, h, j);
        }
        matrix.update(Expr.fma(key, value, decayed));
        Expr query = Input.f32("q", b, t, h, g, i).at(b, t, h, g, i);
        Stage y = Stage.of(
                "y",
                List.of(b, t, h, g, j),
                Reductions.dot(i, query, matrix.after().at(b, h, i, j)));
        return Algorithm.of(
                "linearAttention",
                y,
                Stage.of("present", List.of(b, h, i, j), matrix.last().at(b, h, i, j)));
    }
}
