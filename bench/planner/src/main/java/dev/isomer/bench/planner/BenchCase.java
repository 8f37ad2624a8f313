package dev.isomer.bench.planner;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Convolution;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.memory.View;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * One call of an op or of a user's kernel.
 *
 * @param byHand the schedules that a lesson gives it
 */
record BenchCase(String name, Function<Session, KernelCall> call, List<UnaryOperator<LoopSchedule>> byHand) {
    private record Own(Algorithm algorithm) implements KernelSpec {}

    static BenchCase convolution(int channels, int size, int outputs, int kernel, int stride, int groups) {
        String name = "conv " + channels + ">" + outputs + " " + kernel + "x" + kernel + "/" + stride + " on " + size
                + (groups > 1 ? " depthwise" : "");
        Convolution options = Convolution.of(
                        Window.of(kernel, kernel).withStride(stride).withPadding(kernel / 2))
                .withGroups(groups);
        return new BenchCase(
                name,
                session -> MainKernel.of(ops -> ops.convolve(
                        noise(1, channels, size, size),
                        session.packFilters(noise(outputs, channels / groups, kernel, kernel), options),
                        options)),
                List.of());
    }

    static BenchCase linear(int rows, int columns, int terms, ElementType type) {
        return new BenchCase(
                "linear " + rows + "x" + columns + "x" + terms + " " + type,
                session -> MainKernel.of(ops ->
                        ops.linear(noise(rows, terms), session.pack(session.convert(noise(columns, terms), type)))),
                List.of());
    }

    static BenchCase quantized(int rows, int columns, int terms, WeightFormat format) {
        return new BenchCase(
                "linear " + rows + "x" + columns + "x" + terms + " " + format,
                session -> {
                    Tensor blocks = Tensor.zeros(
                            ElementType.U8, columns, (long) terms / format.blockLength() * format.blockBytes());
                    blocks.segment().fill((byte) 0x2c);
                    return MainKernel.of(ops -> ops.linear(noise(rows, terms), session.pack(blocks, format)));
                },
                List.of());
    }

    static BenchCase matmul(int rows, int columns, int terms) {
        UnaryOperator<LoopSchedule> lesson = loops -> loops.tile("n", 16)
                .tile("m", 6)
                .reorder("n_tile", "m_tile", "m_lane", "n_lane")
                .parallel("n_tile")
                .unroll("m_lane", 6)
                .vectorize("n_lane", 8)
                .pack("w", "n_tile", "k", "n_lane")
                .computeAt("w_packed", "n_tile");
        return new BenchCase(
                "matmul " + rows + "x" + columns + "x" + terms,
                _ -> MainKernel.of(ops -> ops.matmul(noise(rows, terms), noise(terms, columns))),
                List.of(lesson));
    }

    static BenchCase attention(int heads, int kvHeads, int queries, int keys, int dim) {
        return new BenchCase(
                "attention " + heads + "/" + kvHeads + "x" + queries + "x" + keys + "x" + dim,
                _ -> MainKernel.of(ops -> ops.attention(
                        noise(1, heads, queries, dim), noise(1, kvHeads, keys, dim), noise(1, kvHeads, keys, dim))),
                List.of());
    }

    static BenchCase blur(int rows, int columns) {
        Axis row = Axis.dynamic("row");
        Axis column = Axis.dynamic("column");
        Axis y = Axis.of("y", row.extent().sub(2));
        Axis x = Axis.of("x", column.extent().sub(2));
        Input image = Input.f32("image", row, column);
        Expr three = image.at(row, x).add(image.at(row, x.add(1))).add(image.at(row, x.add(2)));
        Stage across = Stage.of("across", List.of(row, x), three.mul(1f / 3));
        Expr nine = across.at(y, x).add(across.at(y.add(1), x)).add(across.at(y.add(2), x));
        UnaryOperator<LoopSchedule> lesson = loops -> loops.tile("y", 4)
                .tile("x", 16)
                .reorder("y_tile", "x_tile", "y_lane", "x_lane")
                .parallel("y_tile")
                .unroll("y_lane", 4)
                .vectorize("x_lane", 8)
                .computeAt("across", "x_tile");
        return new BenchCase(
                "blur " + rows + "x" + columns,
                _ -> own(
                        Algorithm.of("blurred", List.of(y, x), nine.mul(1f / 3)),
                        noise(rows, columns),
                        Tensor.zeros(ElementType.F32, rows - 2L, columns - 2L)),
                List.of(lesson));
    }

    static BenchCase neighbours(int queries, int points) {
        Axis query = Axis.dynamic("query");
        Axis point = Axis.dynamic("point");
        Axis place = Axis.of("place", 4);
        Expr index = Reductions.topK(
                point, Input.f32("distances", query, point).at(query, point).neg(), 4, place);
        // The lesson's schedule has 16 and 4.
        List<UnaryOperator<LoopSchedule>> variants = new ArrayList<>();
        for (int tile : new int[] {8, 16, 32}) {
            for (int steps : new int[] {2, 4, 8}) {
                variants.add(loops -> loops.tile("query", tile)
                        .parallel("query_tile")
                        .vectorize("query_lane", Math.min(tile, 16))
                        .unroll("place", 4)
                        .unroll("point", steps));
            }
        }
        return new BenchCase(
                "neighbours " + queries + "x" + points,
                _ -> own(
                        Algorithm.of("nearest", List.of(query, place), index),
                        noise(queries, points),
                        Tensor.zeros(ElementType.I32, queries, 4)),
                variants);
    }

    private static KernelCall own(Algorithm algorithm, View input, Tensor output) {
        return KernelCall.of(
                new Own(algorithm),
                Map.of(algorithm.inputs().getFirst().name(), input, algorithm.name(), (View) output),
                Map.of(),
                (View) output);
    }

    private static View noise(long... shape) {
        Tensor tensor = Tensor.zeros(ElementType.F32, shape);
        MemorySegment memory = tensor.segment();
        SplittableRandom random = new SplittableRandom(tensor.size());
        for (long i = 0, size = tensor.size(); i < size; i++) {
            memory.setAtIndex(ValueLayout.JAVA_FLOAT, i, random.nextFloat(-1, 1));
        }
        return (View) tensor;
    }
}
