package dev.isomer.bench.kernels;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.State;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Filters and layers that carry a state from step to step. */
final class Recurrences {
    private static final float DECAY = 0.9f;

    private final Axis t = Axis.dynamic("t");
    private final int steps;

    Recurrences(int steps) {
        this.steps = steps;
    }

    /** Returns numbers around 0, of at most half this width. */
    private static float[] centred(int count, float width) {
        float[] values = Searches.uniform(count);
        for (int i = 0; i < count; i++) {
            values[i] = (values[i] - 0.5f) * width;
        }
        return values;
    }

    /** A low-pass filter with two poles, on each of several channels. */
    KernelCase filter(int channels) {
        Axis channel = Axis.dynamic("channel");
        Expr sample = Input.f32("x", channel, t).at(channel, t);
        List<Expr> past = Range.of(t)
                .scanAll(
                        List.of(Expr.of(0f), Expr.of(0f)),
                        held -> List.of(
                                sample.mul(0.1f)
                                        .sub(held.get(1).mul(0.6f))
                                        .add(held.get(0).mul(1.5f)),
                                held.get(0)));
        float[] x = centred(channels * steps, 2);
        float[] out = new float[x.length];
        Runnable plain = () -> {
            for (int start = 0; start < x.length; start += steps) {
                float last = 0;
                float older = 0;
                for (int at = start; at < start + steps; at++) {
                    out[at] = x[at] * 0.1f - older * 0.6f + last * 1.5f;
                    older = last;
                    last = out[at];
                }
            }
        };
        return new KernelCase(
                Stage.of("y", List.of(channel, t), past.getFirst()),
                Map.of("x", Tensor.wrap(x, channels, steps)),
                plain,
                Tensor.wrap(out, channels, steps));
    }

    private static Expr sigmoid(Expr x) {
        return Expr.of(1f).div(Functions.exp(x.neg()).add(1));
    }

    private static float sigmoid(float x) {
        return 1 / (1 + (float) Math.exp(-x));
    }

    /** An LSTM on one sequence, whose inputs have been projected already. */
    KernelCase lstm(int size) {
        Axis j = Axis.of("j", size);
        Axis k = Axis.of("k", size);
        Axis g = Axis.of("g", 4L * size);
        State hidden = State.of("hidden", t, List.of(j), Expr.of(0f));
        State cell = State.of("cell", t, List.of(j), Expr.of(0f));
        Expr recurrent =
                Reductions.dot(k, hidden.before().at(k), Input.f32("u", k, g).at(k, g));
        Stage gates = Stage.of(
                "gates", List.of(t, g), recurrent.add(Input.f32("x", t, g).at(t, g)));
        cell.update(sigmoid(gates.at(t, j.add(size)))
                .mul(cell.before().at(j))
                .add(sigmoid(gates.at(t, j)).mul(Functions.tanh(gates.at(t, j.add(2 * size))))));
        hidden.update(sigmoid(gates.at(t, j.add(3 * size)))
                .mul(Functions.tanh(cell.after().at(j))));
        float[] x = centred(steps * 4 * size, 2);
        float[] u = centred(size * 4 * size, 0.1f);
        float[] out = new float[steps * size];
        return new KernelCase(
                Stage.of("y", List.of(t, j), hidden.after().at(j)),
                Map.of("x", Tensor.wrap(x, steps, 4L * size), "u", Tensor.wrap(u, size, 4L * size)),
                () -> lstm(size, x, u, out),
                Tensor.wrap(out, steps, size));
    }

    private void lstm(int size, float[] x, float[] u, float[] out) {
        float[] cell = new float[size];
        float[] gates = new float[4 * size];
        for (int step = 0; step < steps; step++) {
            System.arraycopy(x, step * gates.length, gates, 0, gates.length);
            for (int k = 0; step > 0 && k < size; k++) {
                float hidden = out[(step - 1) * size + k];
                for (int g = 0; g < gates.length; g++) {
                    gates[g] += hidden * u[k * gates.length + g];
                }
            }
            for (int j = 0; j < size; j++) {
                cell[j] =
                        sigmoid(gates[size + j]) * cell[j] + sigmoid(gates[j]) * (float) Math.tanh(gates[2 * size + j]);
                out[step * size + j] = sigmoid(gates[3 * size + j]) * (float) Math.tanh(cell[j]);
            }
        }
    }

    /** Linear attention with a decay. Each head's state is a matrix. */
    KernelCase linearAttention(int heads, int size) {
        Axis h = Axis.of("h", heads);
        Axis i = Axis.of("i", size);
        Axis j = Axis.of("j", size);
        Source qkv = Input.f32("qkv", t, Axis.of("part", 3), h, i);
        State memory = State.of("memory", t, List.of(h, i, j), Expr.of(0f));
        memory.update(Expr.fma(
                qkv.at(t, 1, h, i),
                qkv.at(t, 2, h, j),
                memory.before().at(h, i, j).mul(DECAY)));
        Stage y = Stage.of(
                "y",
                List.of(t, h, j),
                Reductions.dot(i, qkv.at(t, 0, h, i), memory.after().at(h, i, j)));
        float[] in = centred(steps * 3 * heads * size, 2);
        float[] out = new float[steps * heads * size];
        return new KernelCase(
                y,
                Map.of("qkv", Tensor.wrap(in, steps, 3, heads, size)),
                () -> linearAttention(heads, size, in, out),
                Tensor.wrap(out, steps, heads, size));
    }

    private void linearAttention(int heads, int size, float[] in, float[] out) {
        float[] memory = new float[size * size];
        int part = heads * size;
        Arrays.fill(out, 0);
        for (int head = 0; head < heads; head++) {
            Arrays.fill(memory, 0);
            for (int step = 0; step < steps; step++) {
                int query = step * 3 * part + head * size;
                int result = step * part + head * size;
                for (int i = 0; i < size; i++) {
                    for (int j = 0; j < size; j++) {
                        memory[i * size + j] =
                                memory[i * size + j] * DECAY + in[query + part + i] * in[query + 2 * part + j];
                        out[result + j] += in[query + i] * memory[i * size + j];
                    }
                }
            }
        }
    }
}
