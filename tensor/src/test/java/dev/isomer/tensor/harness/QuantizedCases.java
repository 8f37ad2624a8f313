package dev.isomer.tensor.harness;

import static dev.isomer.compiler.ElementType.F16;
import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.compiler.ElementType.I8;
import static dev.isomer.compiler.ElementType.U8;
import static dev.isomer.tensor.harness.Doubles.sum;
import static dev.isomer.tensor.harness.Given.f32;

import dev.isomer.tensor.BlockMatrix;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Window;
import java.util.List;

/** Convolutions of bytes, and products with blocks of codes. */
final class QuantizedCases {
    private static final Window WINDOW = Window.of(3, 2).withStride(2, 1).withPadding(1);

    private QuantizedCases() {}

    static List<OpCase> all() {
        return List.of(
                convolve(WINDOW, Given.of(I8, 2, 3, 5, 4), Given.of(U8, 19, 3, 3, 2)),
                convolve(WINDOW.withDilation(1, 2), Given.of(U8, 1, 4, 5, 4), Given.of(I8, 6, 2, 3, 2)),
                convolve(WINDOW, Given.of(I8, 1, 9, 5, 4), Given.of(I8, 9, 1, 3, 2)),
                packed(Given.of(U8, 1, 20, 7, 4), Given.of(I8, 17, 20, 3, 2)),
                packed(
                        Given.of(U8, 1, 8, 7, 4),
                        Given.of(I8, 17, 8, 3, 2).holding((random, _) -> random.nextInt(-64, 65))),
                blocks(4, 64, true, f32(13, 100), 2, 8),
                blocks(8, 16, true, Given.of(F16, 1, 16), 1, 11),
                blocks(2, 32, false, f32(13, 50), 2, 8));
    }

    private static OpCase convolve(Window window, Given x, Given w) {
        int groups = (int) (x.shape().get(1) / w.shape().get(1));
        return convolution(
                "convolveQuantized",
                (_, ops, in) -> ops.convolveQuantized(in.get(0), in.get(1), in.get(2), in.get(3), window, groups),
                window,
                x,
                w);
    }

    private static OpCase packed(Given x, Given w) {
        OpCase.Body body = (context, ops, in) -> {
            Tensor matrix = Tensor.copyOf(in.get(2).permute(0, 2, 3, 1))
                    .reshape(w.shape().getFirst(), -1);
            return ops.convolveQuantized(
                    in.get(0), in.get(1), context.pack(matrix, WeightFormat.BYTES), in.get(3), WINDOW);
        };
        return convolution("convolveQuantized when packed", body, WINDOW, x, w);
    }

    private static OpCase convolution(String name, OpCase.Body body, Window window, Given image, Given filters) {
        Window.Span down = window.spans().getFirst();
        Window.Span across = window.spans().getLast();
        return OpCase.of(
                name,
                body,
                in -> {
                    Doubles x = in.get(0);
                    Doubles w = in.get(2);
                    int[] shape = {x.shape[0], w.shape[0], positions(down, x.shape[2]), positions(across, x.shape[3])};
                    int ofGroup = w.shape[0] * w.shape[1] / x.shape[1];
                    return Doubles.of(
                            shape,
                            i -> sum(
                                    w.shape[1],
                                    c -> sum(
                                            w.shape[2],
                                            a -> sum(w.shape[3], b -> {
                                                int row = i[2] * down.stride() + a * down.dilation() - 1;
                                                int column = i[3] * across.stride() + b * across.dilation() - 1;
                                                if (row < 0
                                                        || row >= x.shape[2]
                                                        || column < 0
                                                        || column >= x.shape[3]) {
                                                    return 0;
                                                }
                                                return (x.at(i[0], i[1] / ofGroup * w.shape[1] + c, row, column)
                                                                - in.get(1).at(0))
                                                        * (w.at(i[1], c, a, b)
                                                                - in.get(3).at(i[1]));
                                            }))));
                },
                image,
                Given.of(image.type(), 1),
                filters,
                Given.of(filters.type(), filters.shape().getFirst()));
    }

    private static int positions(Window.Span span, int length) {
        return (int) (length + 2 - span.reach()) / span.stride() + 1;
    }

    private static OpCase blocks(int bits, int block, boolean rounded, Given x, int panels, int lanes) {
        long count = Math.ceilDiv(x.shape().getLast(), block);
        int inWord = Integer.SIZE / bits;
        return OpCase.of(
                        "matmulBlocks of " + bits + " bits",
                        (_, ops, in) -> ops.matmulBlocks(
                                in.get(0), new BlockMatrix(in.get(1), in.get(2), in.get(3), bits), rounded),
                        in -> Doubles.of(
                                new int[] {in.get(0).shape[0], panels * lanes},
                                i -> sum(in.get(0).shape[1], k -> {
                                    int[] own = {i[1] / lanes, k / block, i[1] % lanes};
                                    int word = (int) in.get(1).at(own[0], k / inWord, own[2]);
                                    int code = (word >> (k % 4 * 8 + k % inWord / 4 * bits)) & ((1 << bits) - 1);
                                    double value = rounded
                                            ? rounded(in.get(0), i[0], k, block)
                                            : in.get(0).at(i[0], k);
                                    return value
                                            * (code - in.get(3).at(own))
                                            * in.get(2).at(own);
                                })),
                        x,
                        Given.of(I32, panels, count * block / inWord, lanes).holding((random, _) -> random.nextInt()),
                        f32(panels, count, lanes).times(1f / (1 << bits)),
                        Given.of(U8, panels, count, lanes).holding((random, _) -> random.nextInt(1 << bits)))
                .summing(x.shape().getLast())
                .within(1e-5);
    }

    private static double rounded(Doubles x, int row, int k, int block) {
        float peak = 0;
        for (int i = k - k % block; i < Math.min(x.shape[1], k - k % block + block); i++) {
            peak = Math.max(peak, (float) Math.abs(x.at(row, i)));
        }
        float scale = peak / 127;
        return Math.rint((float) x.at(row, k) * (1 / scale)) * scale;
    }
}
