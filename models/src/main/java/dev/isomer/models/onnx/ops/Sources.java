package dev.isomer.models.onnx.ops;

import static dev.isomer.models.onnx.ops.InputRule.ANY;
import static dev.isomer.models.onnx.ops.InputRule.INDEX;
import static dev.isomer.models.onnx.ops.InputRule.LIKE_FIRST;
import static dev.isomer.models.onnx.ops.InputRule.NUMBER;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.stream.IntStream;

/** The ops that make tensors of attributes and shapes. */
final class Sources {
    private Sources() {}

    static void define(Operators table) {
        table.add("Constant", 1, node -> node.give(0, constant(node)))
                .attributes("value", "value_float", "value_floats", "value_int", "value_ints");
        table.add("ConstantOfShape", 9, node -> fill(node).tensor().reshape().broadcastTo(node.dims(0)))
                .takes(INDEX.decidesShape())
                .attributes("value")
                .gives(node -> fill(node).type());
        table.add("Shape", 1, Sources::shape).takes(ANY.unread()).attributes("start", "end");
        table.add("Size", 1, Sources::size).takes(ANY.unread());
        InputRule bound = LIKE_FIRST.decidesShape();
        table.add("Range", 11, Sources::range)
                .takes(NUMBER.decidesShape(), bound, bound)
                .attributes("stash_type");
    }

    private static OnnxValue constant(OnnxNode node) {
        if (node.has("value_float")) {
            return new OnnxValue(DataType.FLOAT32, Arithmetic.scalar(node.real("value_float", 0)), true);
        } else if (node.has("value_int")) {
            return OnnxValue.of(TensorProto.of(node.attribute("value_int", Long.class, null)));
        }
        return node.value(node.has("value_floats") ? "value_floats" : node.has("value_ints") ? "value_ints" : "value");
    }

    private static OnnxValue fill(OnnxNode node) {
        return node.has("value") ? node.value("value") : new OnnxValue(DataType.FLOAT32, Arithmetic.scalar(0), true);
    }

    private static Tensor shape(OnnxNode node) {
        int rank = node.input(0).rank();
        int start = within(node.integer("start", 0), rank);
        int end = Math.max(start, within(node.integer("end", rank), rank));
        return node.give(0, OnnxValue.of(DataType.INT64, node.input(0).dims().subList(start, end), end - start));
    }

    private static Tensor range(OnnxNode node) {
        List<Tensor> given = IntStream.range(0, 3).mapToObj(node::single).toList();
        double step = node.type(0).isFloat()
                ? node.value(2).number()
                : (double) node.dims(2).getFirst().value();
        node.require(step != 0, "it has a step of 0");
        Dim count;
        if (node.type(0).isFloat()) {
            double steps = (node.value(1).number() - node.value(0).number()) / step;
            node.require(Double.isFinite(steps), "it has " + steps + " steps");
            count = OnnxValue.size((long) Math.ceil(steps));
        } else {
            Dim stride = node.dims(2).getFirst().times(step > 0 ? 1 : -1);
            Dim distance =
                    node.dims(1).getFirst().minus(node.dims(0).getFirst()).times(step > 0 ? 1 : -1);
            count = distance.plus(stride).plus(-1).div(stride);
        }
        List<Tensor> operands = List.of(node.ops().arange(count.max(Dim.of(0))), given.get(0), given.get(2));
        return node.map(operands, x -> x.get(1).add(x.get(0).to(x.get(1).type()).mul(x.get(2))));
    }

    private static int within(int index, int rank) {
        return Math.clamp(index < 0 ? index + rank : index, 0, rank);
    }

    private static Tensor size(OnnxNode node) {
        Dim size = Reshaping.span(node.input(0), 0, node.input(0).rank());
        return node.give(0, OnnxValue.of(DataType.INT64, List.of(size)));
    }
}
