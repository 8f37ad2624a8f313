package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.ops.Linear;
import dev.isomer.tensor.ops.Shapes;
import dev.isomer.tensor.ops.Sketch;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Linear quantization, and the exact product of bytes. */
final class Quantizing {
    /** The words of four bytes that one dot takes. */
    private static final int WORDS = 8;

    /** The difference between a byte's signed and unsigned ranges. */
    private static final int SHIFT = 128;

    private Quantizing() {}

    static void define(Operators table) {
        table.add("QuantizeLinear", 10, "n f w?", Quantizing::quantize).with("axis block_size output_dtype saturate");
        table.add("DequantizeLinear", 10, "w f =?", op -> {
                    View y = op.map(
                            List.of(op.input(0), spread(op, 2), spread(op, 1)),
                            x -> x.get(0).sub(x.get(1)).toFloat().mul(x.get(2)));
                    return op.typed(op.integer("output_dtype", 0) == 0 ? op.type(1) : op.type("output_dtype"), y);
                })
                .with("axis block_size output_dtype");
        table.add("DynamicQuantizeLinear", 11, "f", Quantizing::dynamic).outputs(3);
        table.add("MatMulInteger", 10, "q q =? q?", Quantizing::product).packs(Quantizing::pack);
    }

    /** Returns scales or zero points so that they broadcast to the first input: one for all, for each index, or for each block. */
    private static View spread(Operation op, int input) {
        if (!op.has(input)) {
            return Literals.scalar(0);
        }
        View given = op.input(input);
        if (given.size() == 1) {
            return given.reshape();
        }
        View x = op.input(0);
        int axis = op.axis(op.integer("axis", 1), x.rank());
        int block = op.integer("block_size", 0);
        if (block <= 0) {
            return Reshaping.along(op, given, x, axis);
        }
        op.require(
                given.rank() == x.rank() && given.shape(axis) == Math.ceilDiv(x.shape(axis), block),
                given + " does not fit blocks of " + block + " in " + x);
        return Gathering.picked(op, given, Map.of(axis, Gathering.table(op, x.shape(axis), i -> i / block)))
                .broadcastTo(x.shape());
    }

    private static Expr code(Expr scaled, Expr zero, DataType type) {
        Expr shifted = scaled.round().add(zero.toFloat());
        return Arithmetic.atMost(Arithmetic.atLeast(shifted, Expr.of((float) StorageTypes.least(type))), Expr.of((float)
                        StorageTypes.greatest(type)))
                .toInt();
    }

    private static View codes(Operation op, View scale, View zero, DataType type) {
        return op.typed(
                type,
                op.map(
                        List.of(op.input(0), scale, zero),
                        x -> code(x.get(0).toFloat().div(x.get(1)), x.get(2), type)));
    }

    private static View quantize(Operation op) {
        DataType type =
                op.has(2) ? op.type(2) : op.integer("output_dtype", 0) == 0 ? DataType.UINT8 : op.type("output_dtype");
        op.require(
                !type.isFloat()
                        && type != DataType.BOOL
                        && StorageTypes.of(type).bytes() <= 2,
                "it cannot quantize to " + type);
        return codes(op, spread(op, 1), spread(op, 2), type);
    }

    private static View dynamic(Operation op) {
        Expr none = Expr.of(0f);
        View least = op.map(Reducing.extreme(op, op.input(0), false), x -> x.min(none));
        View scale = op.map(least, Reducing.extreme(op, op.input(0), true), (low, high) -> {
            Expr range = high.max(none).sub(low);
            return Expr.select(range.eq(none), Expr.of(1f), range.div(255f));
        });
        View zero = op.map(least, scale, (low, step) -> code(low.div(step).neg(), none, DataType.UINT8));
        op.give(1, DataType.FLOAT32, scale);
        op.give(2, DataType.UINT8, zero);
        return codes(op, scale, zero, DataType.UINT8);
    }

    /** Returns each row's bytes plus {@code shift}, four to a word, in whole dots that end in zeros. */
    private static View words(Operation op, View rows, int shift) {
        long count = Math.ceilDiv(rows.shape(1), 4 * WORDS) * WORDS;
        View shifted = Slicing.padded(
                op,
                op.map(rows, x -> x.add(shift).and(0xff)),
                new long[2],
                new long[] {rows.shape(0), 4 * count},
                Literals.scalar(0));
        Sketch sketch = op.sketch();
        List<Axis> axes = List.of(sketch.axis(rows.shape(0)), sketch.fixed("word", count));
        Input bytes = sketch.input(op.dense(shifted), List.of(axes.getFirst(), sketch.fixed("place", 4 * count)));
        Expr word = Expr.of(0);
        for (int i = 0; i < 4; i++) {
            word = word.or(
                    bytes.at(axes.getFirst(), axes.getLast().mul(4).add(i)).shiftLeft(Byte.SIZE * i));
        }
        return sketch.result(axes, word);
    }

    /** Returns the weights as unsigned words in panels, and each column's sum. */
    private static List<View> pack(Operation op) {
        View w = op.input(1);
        if (w.rank() != 2 || w.size() == 0 || w.type().bytes() != 1) {
            return List.of();
        }
        View words = words(op, w.transpose(0, 1), op.type(1) == DataType.INT8 ? SHIFT : 0);
        return List.of(
                Products.panels(op, words.transpose(0, 1)), Reducing.reduce(op, w, new int[] {0}, Reductions::sum));
    }

    private static View product(Operation op) {
        View a = op.input(0);
        View b = op.input(1);
        View left = op.has(2) ? op.input(2) : Literals.scalar(0);
        left = left.size() == 1 ? left.reshape() : left.rank() == 1 ? left.reshape(left.size(), 1) : left;
        View right = !op.has(3) ? Literals.scalar(0) : op.input(3).size() == 1 ? op.single(3) : op.input(3);
        List<View> packed = op.weights();
        if (packed.isEmpty()) {
            return op.typed(
                    DataType.INT32, Products.product(op, op.map(a, left, Expr::sub), op.map(b, right, Expr::sub)));
        }
        op.require(a.rank() > 0 && a.shape(-1) == b.shape(0), a + " cannot be multiplied by " + b);
        int down = op.type(0) == DataType.UINT8 ? SHIFT : 0;
        int up = op.type(1) == DataType.INT8 ? SHIFT : 0;
        int terms = (int) b.shape(0);
        long[] shape = Shapes.append(Shapes.leading(a, 1), b.shape(1));
        View words = words(op, Reshaping.matrix(op, a, a.rank() - 1), -down);
        View byRow =
                op.map(Reducing.reduce(op, a, new int[] {a.rank() - 1}, Reductions::sum), sum -> sum.sub(down * terms));
        View byColumn = op.map(packed.getLast().reshape(b.shape(1)), right, (sum, zero) -> sum.sub(zero.mul(terms)));
        // The dots are sums of (a − down)(b + up), and the result is that of (a − left)(b − right).
        View dots = dots(op, words, packed.getFirst(), b.shape(1)).reshape(shape);
        return op.typed(
                DataType.INT32,
                op.map(
                        List.of(dots, byRow, right, byColumn, left),
                        x -> x.get(0)
                                .sub(x.get(1).mul(x.get(2).add(up)))
                                .sub(x.get(3).mul(x.get(4).sub(down)))));
    }

    private static View dots(Operation op, View rows, View panels, long columns) {
        Sketch sketch = op.sketch();
        Axis m = sketch.axis(rows.shape(0));
        Axis n = sketch.fixed("n", columns);
        Axis word = sketch.fixed("word", rows.shape(1));
        Axis step = sketch.fixed("step", rows.shape(1) / WORDS);
        Input x = sketch.input(rows, List.of(m, word));
        Input w = sketch.input(
                panels, List.of(sketch.fixed("panel", panels.shape(0)), word, sketch.fixed("lane", panels.shape(-1))));
        List<Expr> places =
                IntStream.range(0, WORDS).mapToObj(i -> step.mul(WORDS).add(i)).toList();
        Expr dot = Expr.dotBytes(
                places.stream().map(i -> Linear.weight(w, n, i)).toList(),
                places.stream().map(i -> x.at(m, i)).toList(),
                Expr.of(1));
        return sketch.result(List.of(m, n), Range.of(step).fold(Expr.of(0), sum -> sum.add(dot)));
    }
}
