package dev.isomer.bench.kernels;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;

/** Stencils over an image whose size only the call tells. */
final class Stencils {
    /** A Gaussian with a standard deviation of 1.5, from its centre outwards. */
    private static final float[] GAUSSIAN = {0.2707f, 0.2167f, 0.1113f, 0.0366f};

    private static final int STENCILS = 7;

    private final Axis y = Axis.dynamic("y");
    private final Axis x = Axis.dynamic("x");
    private final Input input = Input.f32("image", y, x);
    private final Image image;

    Stencils(Image image) {
        this.image = image;
    }

    private Stage stage(String name, Expr value) {
        return Stage.of(name, List.of(y, x), value);
    }

    private Image blank() {
        return new Image(image.height, image.width);
    }

    private KernelCase of(Stage output, Image expected, Runnable plain) {
        return new KernelCase(output, Map.of("image", image.tensor()), plain, expected.tensor());
    }

    private Expr gaussian(Source from, int dy, int dx) {
        Expr sum = from.at(y, x).mul(GAUSSIAN[0]);
        for (int d = 1; d < GAUSSIAN.length; d++) {
            Expr before = from.clampedAt(y.sub(d * dy), x.sub(d * dx));
            sum = sum.add(
                    before.add(from.clampedAt(y.add(d * dy), x.add(d * dx))).mul(GAUSSIAN[d]));
        }
        return sum;
    }

    private static float gaussian(Image from, int y, int x, int dy, int dx) {
        float sum = from.at(y, x) * GAUSSIAN[0];
        for (int d = 1; d < GAUSSIAN.length; d++) {
            sum += (from.clampedAt(y - d * dy, x - d * dx) + from.clampedAt(y + d * dy, x + d * dx)) * GAUSSIAN[d];
        }
        return sum;
    }

    KernelCase unsharpMask() {
        Stage columns = stage("columns", gaussian(input, 1, 0));
        Stage sharp = stage("sharp", input.at(y, x).mul(2).sub(gaussian(columns, 0, 1)));
        Image blurred = blank();
        Image out = blank();
        return of(sharp, out, () -> {
            for (int i = 0; i < out.height; i++) {
                for (int j = 0; j < out.width; j++) {
                    blurred.set(i, j, gaussian(image, i, j, 1, 0));
                }
                for (int j = 0; j < out.width; j++) {
                    out.set(i, j, 2 * image.at(i, j) - gaussian(blurred, i, j, 0, 1));
                }
            }
        });
    }

    private Stage box(BinaryOperator<Expr> read) {
        Expr sum = Expr.of(0f);
        for (int tap = 0; tap < 9; tap++) {
            sum = sum.add(read.apply(y.add(tap / 3 - 1), x.add(tap % 3 - 1)));
        }
        return stage("box", sum.mul(1f / 9));
    }

    KernelCase clampedBox() {
        Image out = blank();
        return of(box(input::clampedAt), out, () -> {
            for (int i = 0; i < out.height; i++) {
                for (int j = 0; j < out.width; j++) {
                    out.set(i, j, rows(Math.max(i - 1, 0), i, Math.min(i + 1, out.height - 1), j, false) * (1f / 9));
                }
            }
        });
    }

    KernelCase periodicBox() {
        Image out = blank();
        return of(box((i, j) -> input.at(i.mod(y.extent()), j.mod(x.extent()))), out, () -> {
            for (int i = 0; i < out.height; i++) {
                int above = Math.floorMod(i - 1, out.height);
                int below = (i + 1) % out.height;
                for (int j = 0; j < out.width; j++) {
                    out.set(i, j, rows(above, i, below, j, true) * (1f / 9));
                }
            }
        });
    }

    /** Returns the sum of three neighbours in each of three rows. */
    private float rows(int above, int middle, int below, int j, boolean periodic) {
        int last = image.width - 1;
        int left = j > 0 ? j - 1 : periodic ? last : 0;
        int right = j < last ? j + 1 : periodic ? 0 : last;
        return row(above, left, j, right) + row(middle, left, j, right) + row(below, left, j, right);
    }

    private float row(int i, int left, int j, int right) {
        return image.at(i, left) + image.at(i, j) + image.at(i, right);
    }

    /** Seven steps of a five-point stencil. */
    KernelCase chainedStencils() {
        Source last = input;
        for (int step = 0; step < STENCILS; step++) {
            Expr around = last.clampedAt(y.sub(1), x)
                    .add(last.clampedAt(y.add(1), x))
                    .add(last.clampedAt(y, x.sub(1)))
                    .add(last.clampedAt(y, x.add(1)));
            last = stage("step" + step, last.at(y, x).add(around).mul(0.2f));
        }
        List<Image> turns = List.of(blank(), blank());
        return of((Stage) last, turns.get((STENCILS - 1) % 2), () -> {
            for (int step = 0; step < STENCILS; step++) {
                smooth(step == 0 ? image : turns.get((step - 1) % 2), turns.get(step % 2));
            }
        });
    }

    private static void smooth(Image from, Image to) {
        for (int i = 0; i < to.height; i++) {
            for (int j = 0; j < to.width; j++) {
                float around = from.clampedAt(i - 1, j)
                        + from.clampedAt(i + 1, j)
                        + from.clampedAt(i, j - 1)
                        + from.clampedAt(i, j + 1);
                to.set(i, j, (from.at(i, j) + around) * 0.2f);
            }
        }
    }
}
