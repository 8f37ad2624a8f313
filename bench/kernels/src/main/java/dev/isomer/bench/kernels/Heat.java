package dev.isomer.bench.kernels;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/** Four explicit steps of the heat equation in f64, on a square plate with insulated edges. */
final class Heat {
    private static final int STEPS = 4;
    private static final double DIFFUSION = 0.2;

    private Heat() {}

    static KernelCase of(int side) {
        Axis y = Axis.dynamic("y");
        Axis x = Axis.dynamic("x");
        Source last = Input.f64("plate", y, x);
        for (int step = 0; step < STEPS; step++) {
            Expr around = last.clampedAt(y.sub(1), x)
                    .add(last.clampedAt(y.add(1), x))
                    .add(last.clampedAt(y, x.sub(1)))
                    .add(last.clampedAt(y, x.add(1)));
            Expr own = last.at(y, x);
            last = Stage.of(
                    "step" + step, List.of(y, x), own.add(around.sub(own.mul(4)).mul(DIFFUSION)));
        }
        double[] plate = new SplittableRandom(side).doubles((long) side * side).toArray();
        double[][] turns = new double[2][plate.length];
        Runnable plain = () -> {
            for (int step = 0; step < STEPS; step++) {
                advance(step == 0 ? plate : turns[(step - 1) % 2], turns[step % 2], side);
            }
        };
        return new KernelCase(
                (Stage) last,
                Map.of("plate", Tensor.wrap(plate, side, side)),
                plain,
                Tensor.wrap(turns[(STEPS - 1) % 2], side, side));
    }

    private static void advance(double[] from, double[] to, int side) {
        for (int y = 0; y < side; y++) {
            int row = y * side;
            int above = Math.max(y - 1, 0) * side;
            int below = Math.min(y + 1, side - 1) * side;
            for (int x = 0; x < side; x++) {
                double around = from[above + x]
                        + from[below + x]
                        + from[row + Math.max(x - 1, 0)]
                        + from[row + Math.min(x + 1, side - 1)];
                to[row + x] = from[row + x] + (around - 4 * from[row + x]) * DIFFUSION;
            }
        }
    }
}
