package dev.isomer.tensor.ops;

import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.engine.View;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * An op as it was called, for what reads a graph rather than runs it.
 *
 * @param op the name of its method in {@link dev.isomer.tensor.Ops}, or of the user's own op
 * @param inputs its tensors, in the method's order, but with an embedding's ids first and attention's mask last; packed weights as their panels
 */
public record Use(String op, List<View> inputs, Map<String, Object> attributes) {
    /** The attribute of an op that is not in the public vocabulary. It says what the op is. */
    public static final String FOREIGN = "foreign";

    /** The attribute that holds an elementwise op's {@link Pointwise}. */
    public static final String FORMULA = "formula";

    /** Returns a use of one of the library's ops, with no attributes. It refuses 64-bit elements unless it converts them. */
    public static Use of(String op, Tensor... inputs) {
        if (!op.equals(Formula.CONVERT.op())) {
            Shapes.requireNarrow(op, inputs);
        }
        List<View> views = new ArrayList<>();
        for (Tensor input : inputs) {
            views.add((View) input);
        }
        return new Use(op, views, Map.of());
    }

    /** Returns this use with one more attribute. */
    public Use with(String name, Object value) {
        Map<String, Object> more = new HashMap<>(attributes);
        more.put(name, value);
        return new Use(op, inputs, more);
    }
}
