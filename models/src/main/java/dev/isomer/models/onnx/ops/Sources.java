package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.engine.Views;
import dev.isomer.tensor.ops.Sketch;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The ops that make tensors of attributes and shapes. */
final class Sources {
    private Sources() {}

    static void define(Operators table) {
        table.add("Constant", 1, "", Sources::constant).with("value value_float value_floats value_int value_ints");
        table.add("ConstantOfShape", 9, "i!", op -> {
                    View fill = op.has("value") ? op.literal("value") : op.typed(DataType.FLOAT32, Literals.scalar(0f));
                    return fill.reshape().broadcastTo(Reshaping.extents(op.integers(0)));
                })
                .with("value");
        table.add("Shape", 1, "a#", op -> {
                    int rank = op.input(0).rank();
                    int start = within(op.integer("start", 0), rank);
                    int end = Math.max(start, within(op.integer("end", rank), rank));
                    return op.typed(
                            DataType.INT64,
                            Literals.list(Arrays.stream(op.input(0).shape(), start, end)
                                    .mapToInt(Math::toIntExact)
                                    .toArray()));
                })
                .with("start end");
        table.add("Size", 1, "a#", op -> {
            long size = op.input(0).size();
            op.require(
                    size <= Integer.MAX_VALUE, "the size " + size + " does not fit in the 32 bits that integers have");
            return op.typed(DataType.INT64, Literals.scalar((int) size));
        });
        table.add("Range", 11, "n! =! =!", Sources::range).with("stash_type");
    }

    private static int within(int index, int rank) {
        return Math.clamp(index < 0 ? index + rank : index, 0, rank);
    }

    private static View constant(Operation op) {
        if (op.has("value_float")) {
            return op.typed(DataType.FLOAT32, Literals.scalar(op.real("value_float", 0)));
        }
        return op.literal(Stream.of("value_floats", "value_int", "value_ints")
                .filter(op::has)
                .findFirst()
                .orElse("value"));
    }

    private static View range(Operation op) {
        boolean floats = op.type(0).isFloat();
        double[] given = IntStream.range(0, 3)
                .mapToDouble(i -> floats ? op.single(i).toFloatArray()[0] : (double) op.integer(i))
                .toArray();
        double steps = (given[1] - given[0]) / given[2];
        op.require(Double.isFinite(steps), "it goes from " + given[0] + " to " + given[1] + " in steps of " + given[2]);
        Sketch sketch = op.sketch();
        List<Axis> axes = sketch.axes(Views.checked(new long[] {(long) Math.max(0, Math.ceil(steps))}));
        Expr index = floats ? axes.getFirst().toFloat() : axes.getFirst();
        return sketch.result(
                axes, sketch.element(op.single(0), axes).add(index.mul(sketch.element(op.single(2), axes))));
    }
}
