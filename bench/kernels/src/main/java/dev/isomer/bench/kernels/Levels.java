package dev.isomer.bench.kernels;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Tensor;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Histograms and running sums of an image of bytes. */
final class Levels {
    private static final int LEVELS = 256;

    private final Axis y = Axis.dynamic("y");
    private final Axis x = Axis.dynamic("x");
    private final Expr pixel = Input.of("image", ElementType.U8, List.of(y, x)).at(y, x);
    private final int height;
    private final int width;
    private final byte[] pixels;

    /** Squares the image, which makes it dark. */
    Levels(Image image) {
        height = image.height;
        width = image.width;
        pixels = new byte[height * width];
        for (int i = 0; i < pixels.length; i++) {
            pixels[i] = (byte) (image.pixels[i] * image.pixels[i] * LEVELS);
        }
    }

    private Tensor tensor(byte[] bytes) {
        return Tensor.wrap(ByteBuffer.wrap(bytes), ElementType.U8, height, width);
    }

    KernelCase equalised() {
        Axis level = Axis.of("level", LEVELS);
        Stage counts = Stage.of(
                "counts",
                List.of(level),
                Reductions.scatterAdd(List.of(y, x), List.of(pixel), List.of(level), Expr.of(1)));
        Expr darker = Range.of(level).scan(0, sum -> sum.add(counts.at(level)));
        Stage table = Stage.of(
                "table", List.of(level), darker.mul(LEVELS - 1).div(y.extent().mul(x.extent())));
        Stage even = Stage.of("even", List.of(y, x), table.at(pixel)).storedAs(ElementType.U8);
        int[] histogram = new int[LEVELS];
        byte[] out = new byte[pixels.length];
        Runnable plain = () -> {
            Arrays.fill(histogram, 0);
            for (byte value : pixels) {
                histogram[value & 0xff]++;
            }
            for (int i = 0, sum = 0; i < LEVELS; i++) {
                sum += histogram[i];
                histogram[i] = sum * (LEVELS - 1) / pixels.length;
            }
            for (int i = 0; i < out.length; i++) {
                out[i] = (byte) histogram[pixels[i] & 0xff];
            }
        };
        return new KernelCase(even, Map.of("image", tensor(pixels)), plain, tensor(out));
    }

    KernelCase summedArea() {
        Stage rows = Stage.of("rows", List.of(y, x), Range.of(x).scan(0, sum -> sum.add(pixel)));
        Stage area = Stage.of("area", List.of(y, x), Range.of(y).scan(0, sum -> sum.add(rows.at(y, x))));
        int[] out = new int[pixels.length];
        Runnable plain = () -> {
            for (int row = 0; row < height; row++) {
                int sum = 0;
                for (int at = row * width; at < (row + 1) * width; at++) {
                    sum += pixels[at] & 0xff;
                    out[at] = row == 0 ? sum : sum + out[at - width];
                }
            }
        };
        return new KernelCase(area, Map.of("image", tensor(pixels)), plain, Tensor.wrap(out, height, width));
    }
}
