package dev.isomer.bench.kernels;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Map;

/** Stockham's radix-2 FFT of many signals, in {@code [signal, real or imaginary, sample]}. It needs no reordering pass. */
final class Radix2Fft {
    private Radix2Fft() {}

    static KernelCase of(int signals, int levels) {
        int length = 1 << levels;
        int half = length / 2;
        Axis signal = Axis.dynamic("signal");
        Axis part = Axis.of("part", 2);
        Axis n = Axis.of("n", length);
        Expr real = Expr.of(0);
        Expr imaginary = Expr.of(1);
        Input roots = Input.f32("roots", part, Axis.of("angle", half));
        Source last = Input.f32("x", signal, part, n);
        for (int level = 0; level < levels; level++) {
            int span = 1 << level;
            Expr k = n.mod(span);
            Expr even = n.div(2 * span).mul(span).add(k);
            Expr angle = k.mul(half / span);
            Expr own = last.at(signal, part, even.add(half)).mul(roots.at(real, angle));
            Expr crossed = last.at(signal, imaginary.sub(part), even.add(half)).mul(roots.at(imaginary, angle));
            Expr turned = Expr.select(part, own.add(crossed), own.sub(crossed));
            Expr value = last.at(signal, part, even).add(Expr.select(n.div(span).mod(2), turned.neg(), turned));
            last = Stage.of("level" + level, List.of(signal, part, n), value);
        }

        float[] table = new float[length];
        for (int i = 0; i < half; i++) {
            table[i] = (float) Math.cos(-Math.PI * i / half);
            table[half + i] = (float) Math.sin(-Math.PI * i / half);
        }
        float[] x = Searches.uniform(signals * 2 * length);
        float[][] turns = new float[2][x.length];
        Runnable plain = () -> {
            for (int start = 0; start < x.length; start += 2 * length) {
                for (int level = 0; level < levels; level++) {
                    butterflies(level == 0 ? x : turns[(level - 1) % 2], turns[level % 2], start, 1 << level, table);
                }
            }
        };
        return new KernelCase(
                (Stage) last,
                Map.of("x", Tensor.wrap(x, signals, 2, length), "roots", Tensor.wrap(table, 2, half)),
                plain,
                Tensor.wrap(turns[(levels - 1) % 2], signals, 2, length));
    }

    private static void butterflies(float[] from, float[] to, int start, int span, float[] roots) {
        int length = roots.length;
        int half = length / 2;
        int step = half / span;
        for (int i = 0; i < half; i++) {
            int k = i & (span - 1);
            int even = start + i;
            int out = start + 2 * i - k;
            float cos = roots[k * step];
            float sin = roots[half + k * step];
            float real = from[even + half] * cos - from[even + half + length] * sin;
            float imaginary = from[even + half + length] * cos + from[even + half] * sin;
            to[out] = from[even] + real;
            to[out + span] = from[even] - real;
            to[out + length] = from[even + length] + imaginary;
            to[out + length + span] = from[even + length] - imaginary;
        }
    }
}
