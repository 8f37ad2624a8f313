package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** The ops that make tensors of attributes and shapes. */
final class Sources extends OnnxNode {
    private static final String[] VALUES = {
        "value", "value_float", "value_floats", "value_int", "value_ints", "value_strings"
    };

    Sources(OnnxNode node) {
        super(node);
    }

    static void define(Section<Sources> table) {
        InputRule bound = LIKE_FIRST.counts();
        table.add("Constant", 1, Sources::constant).takes().reads(VALUES);
        table.add("ConstantOfShape", 9, Sources::filled).takes(SIZES).reads("value");
        table.add("Shape", 1, Sources::shape).takes(ANY.unread()).reads("start", "end");
        table.add("Size", 1, Sources::size).takes(ANY.unread());
        table.add("Range", 11, Sources::range).reads("stash_type").takes(NUMBER.counts(), bound, bound);
    }

    private Tensor constant() {
        String name = Stream.of(VALUES).filter(this::has).findFirst().orElse("value");
        return give(OnnxValue.of(tensor(name)));
    }

    private Tensor filled() {
        OnnxValue fill = OnnxValue.of(has("value") ? tensor("value") : TensorProto.ZERO);
        return give(held(fill.type(), fill.tensor().reshape().broadcastTo(value(0).dims())));
    }

    private Tensor shape() {
        int start = clamped(integer("start", 0));
        int end = Math.max(start, clamped(integer("end", Integer.MAX_VALUE)));
        return give(OnnxValue.of(DataType.INT64, input(0).dims().subList(start, end), end - start));
    }

    private int clamped(int index) {
        return Math.clamp(index < 0 ? index + input(0).rank() : index, 0, input(0).rank());
    }

    private Tensor size() {
        return give(OnnxValue.of(DataType.INT64, List.of(span(input(0), 0, input(0).rank()))));
    }

    private Tensor range() {
        List<Tensor> given = List.of(single(0), single(1), single(2));
        double step = value(2).number();
        require(step != 0, "it has a step of 0");
        List<List<Dim>> whole = Stream.of(0, 1, 2)
                .map(i -> value(i).wholeDims())
                .filter(Objects::nonNull)
                .toList();
        Dim count;
        if (whole.size() < given.size()) {
            double steps = (value(1).number() - value(0).number()) / step;
            require(Double.isFinite(steps), "it has " + steps + " steps");
            count = ZERO.plus((long) Math.ceil(steps));
        } else {
            Dim behind = whole.get(0).getFirst().minus(whole.get(1).getFirst());
            count = ZERO.minus(behind.div(whole.get(2).getFirst().value()));
        }
        Tensor steps = map(ops.arange(count.max(ZERO)), given.get(2), (i, delta) -> delta.mul(i.to(delta.type())));
        return ops.add(given.get(0), steps);
    }
}
