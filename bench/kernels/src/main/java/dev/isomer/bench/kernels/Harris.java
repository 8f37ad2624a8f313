package dev.isomer.bench.kernels;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Stage;
import java.util.List;
import java.util.Map;

/** The Harris corner response, where its 5 × 5 window lies inside the image. */
final class Harris {
    private static final float SENSITIVITY = 0.04f;

    private Harris() {}

    static KernelCase of(Image image) {
        Axis rows = Axis.dynamic("rows");
        Axis columns = Axis.dynamic("columns");
        Input in = Input.f32("image", rows, columns);
        Axis i = Axis.of("i", rows.extent().sub(2));
        Axis j = Axis.of("j", columns.extent().sub(2));
        Expr across = Expr.of(0f);
        Expr down = Expr.of(0f);
        for (int d = 0; d < 3; d++) {
            float weight = (d == 1 ? 2f : 1f) / 12;
            across =
                    across.add(in.at(i.add(d), j.add(2)).sub(in.at(i.add(d), j)).mul(weight));
            down = down.add(in.at(i.add(2), j.add(d)).sub(in.at(i, j.add(d))).mul(weight));
        }
        Stage dx = Stage.of("dx", List.of(i, j), across);
        Stage dy = Stage.of("dy", List.of(i, j), down);
        Axis y = Axis.of("y", rows.extent().sub(4));
        Axis x = Axis.of("x", columns.extent().sub(4));
        Expr xx = window(dx, dx, y, x);
        Expr yy = window(dy, dy, y, x);
        Expr xy = window(dx, dy, y, x);
        Expr trace = xx.add(yy);
        Stage response = Stage.of(
                "response",
                List.of(y, x),
                xx.mul(yy).sub(xy.mul(xy)).sub(trace.mul(trace).mul(SENSITIVITY)));

        Image gx = new Image(image.height - 2, image.width - 2);
        Image gy = new Image(gx.height, gx.width);
        Image out = new Image(image.height - 4, image.width - 4);
        Runnable plain = () -> {
            gradients(image, gx, gy);
            respond(gx, gy, out);
        };
        return new KernelCase(response, Map.of("image", image.tensor()), plain, out.tensor());
    }

    private static Expr window(Stage a, Stage b, Axis y, Axis x) {
        Expr sum = Expr.of(0f);
        for (int tap = 0; tap < 9; tap++) {
            Expr[] place = {y.add(tap / 3), x.add(tap % 3)};
            sum = sum.add(a.at(place).mul(b.at(place)));
        }
        return sum;
    }

    private static void gradients(Image in, Image gx, Image gy) {
        for (int i = 0; i < gx.height; i++) {
            for (int j = 0; j < gx.width; j++) {
                float across = 0;
                float down = 0;
                for (int d = 0; d < 3; d++) {
                    float weight = (d == 1 ? 2f : 1f) / 12;
                    across += (in.at(i + d, j + 2) - in.at(i + d, j)) * weight;
                    down += (in.at(i + 2, j + d) - in.at(i, j + d)) * weight;
                }
                gx.set(i, j, across);
                gy.set(i, j, down);
            }
        }
    }

    private static void respond(Image gx, Image gy, Image out) {
        for (int y = 0; y < out.height; y++) {
            for (int x = 0; x < out.width; x++) {
                float xx = 0;
                float yy = 0;
                float xy = 0;
                for (int i = y; i < y + 3; i++) {
                    for (int d = 0; d < 3; d++) {
                        xx += gx.at(i, x + d) * gx.at(i, x + d);
                        yy += gy.at(i, x + d) * gy.at(i, x + d);
                        xy += gx.at(i, x + d) * gy.at(i, x + d);
                    }
                }
                out.set(y, x, xx * yy - xy * xy - (xx + yy) * (xx + yy) * SENSITIVITY);
            }
        }
    }
}
