package dev.isomer.models.onnx.ops;

import static dev.isomer.models.onnx.ops.InputRule.INDEX;
import static dev.isomer.models.onnx.ops.InputRule.NUMBER;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.TopK;
import java.util.List;

/** The ops that find the greatest or least elements along an axis. */
final class Ordering {
    private Ordering() {}

    static void define(Operators table) {
        for (String name : List.of("ArgMax", "ArgMin")) {
            table.add(name, 1, node -> search(node, name.equals("ArgMax")))
                    .takes(NUMBER)
                    .attributes("axis", "keepdims", "select_last_index")
                    .gives(_ -> DataType.INT64);
        }
        table.add("TopK", 1, Ordering::top)
                .takes(NUMBER, INDEX.optional().decidesShape())
                .attributes("axis", "k", "largest", "sorted")
                .outputs(2);
    }

    private static Tensor search(OnnxNode node, boolean greatest) {
        Ops ops = node.ops();
        int axis = node.axis(node.integer("axis", 0), node.input(0).rank());
        boolean last = node.flag("select_last_index", false);
        boolean keep = node.flag("keepdims", true);
        Tensor x = last ? ops.flip(node.input(0), axis) : node.input(0);
        Tensor found = greatest ? ops.argmax(x, keep, axis) : ops.argmin(x, keep, axis);
        return last
                ? node.map(
                        ops.vectorOf(List.of(x.dim(axis))).reshape(),
                        found,
                        (count, at) -> count.sub(at.toLong()).sub(1))
                : found;
    }

    private static Tensor top(OnnxNode node) {
        List<Dim> k = node.has(1) ? node.dims(1) : List.of(OnnxValue.size(node.integer("k")));
        node.require(k.size() == 1, "its k must be one number");
        int axis = node.axis(node.integer("axis", -1), node.input(0).rank());
        TopK found = node.ops().topK(node.input(0), k.getFirst(), axis, node.flag("largest", true));
        node.give(1, DataType.INT64, found.indices());
        return found.values();
    }
}
