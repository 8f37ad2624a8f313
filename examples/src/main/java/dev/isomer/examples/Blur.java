package dev.isomer.examples;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** A 3 × 3 box blur in two stages, with the first computed a tile at a time so that it never leaves the registers. */
final class Blur {
    private static final float THIRD = 1f / 3;

    /** The blurred image from each side. */
    record Outcome(Tensor isomer, Tensor plainJava) {}

    private Blur() {}

    public static void main(String[] args) {
        try (Context context = Context.create()) {
            run(Report.console(), context, Noise.of(1, 1922, 2562));
        }
    }

    static Kernel compile(Context context) {
        Axis row = Axis.dynamic("row"), column = Axis.dynamic("column");
        Axis y = Axis.of("y", row.extent().sub(2)),
                x = Axis.of("x", column.extent().sub(2));
        Input image = Input.f32("image", row, column);
        Expr three = image.at(row, x).add(image.at(row, x.add(1))).add(image.at(row, x.add(2)));
        Stage across = Stage.of("across", List.of(row, x), three.mul(THIRD));
        Expr nine = across.at(y, x).add(across.at(y.add(1), x)).add(across.at(y.add(2), x));
        Algorithm blur = Algorithm.of("blurred", List.of(y, x), nine.mul(THIRD));

        LoopSchedule loops = LoopSchedule.of(blur)
                .tile("y", 4)
                .tile("x", 16)
                .reorder("y_tile", "x_tile", "y_lane", "x_lane")
                .parallel("y_tile")
                .unroll("y_lane", 4)
                .vectorize("x_lane", 8)
                .computeAt("across", "x_tile");
        return context.compile(blur, loops);
    }

    static void plainJava(float[] image, int rows, int columns, float[] across, float[] blurred) {
        int width = columns - 2;
        for (int row = 0; row < rows; row++) {
            for (int x = 0; x < width; x++) {
                int at = row * columns + x;
                across[row * width + x] = (image[at] + image[at + 1] + image[at + 2]) * THIRD;
            }
        }
        for (int i = 0; i < blurred.length; i++) {
            blurred[i] = (across[i] + across[i + width] + across[i + 2 * width]) * THIRD;
        }
    }

    static Outcome run(Report report, Context context, Tensor image) {
        int rows = (int) image.shape(0), columns = (int) image.shape(1);
        float[] pixels = image.toFloatArray();
        float[] across = new float[rows * (columns - 2)];
        float[] plain = new float[(rows - 2) * (columns - 2)];
        Kernel kernel = compile(context);
        Tensor blurred = Tensor.zeros(ElementType.F32, rows - 2, columns - 2);
        report.compare(
                () -> plainJava(pixels, rows, columns, across, plain),
                context,
                on -> on.run(kernel, Map.of("image", image, "blurred", blurred)));
        report.line("The same bits as plain Java: " + Arrays.equals(blurred.toFloatArray(), plain));
        report.line(kernel.loops());
        return new Outcome(blurred, Tensor.wrap(plain, blurred.shape()));
    }
}
