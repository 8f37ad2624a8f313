package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.ops.OpLibrary;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.ops.Elementwise;
import dev.isomer.tensor.kernel.Pointwise;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.kernel.PointwiseTerm;
import dev.isomer.tensor.ops.Use;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Elementwise functions of operands that broadcast together. */
final class Broadcasting {
    private Broadcasting() {}

    /** Applies a function, as the op {@code name}. The result lies in memory as the first whole operand does. */
    static View map(OpLibrary ops, String name, List<View> operands, Pointwise function, boolean floats) {
        List<long[]> shapes = new ArrayList<>();
        operands.forEach(view -> shapes.add(view.shape()));
        long[] shape = shape(shapes);
        View lead = null;
        for (View view : operands.reversed()) {
            lead = view.size() == Views.size(shape) ? view : lead;
        }
        int[] order =
                lead == null ? IntStream.range(0, shape.length).toArray() : Shapes.memoryOrder(lead.broadcastTo(shape));
        List<View> views = new ArrayList<>(operands);
        views.replaceAll(view -> view.broadcastTo(shape).permuted(order));
        ElementType type = floats ? ElementType.F32 : ElementType.I32;
        KernelCall call = Elementwise.call(
                PointwiseTerm.of(function, views.size(), type),
                views,
                ops.result(type, views.getFirst().shape(), true));
        return ops.submit(new Use(name, views, Map.of(Use.FORMULA, function, Use.FOREIGN, "an imported op")), call)
                .permuted(Shapes.inverse(order));
    }

    /** Returns the shape that all of these broadcast to. */
    static long[] shape(List<long[]> shapes) {
        long[] shape = {};
        for (long[] other : shapes) {
            shape = Shapes.broadcast(shape, other);
            if (shape == null) {
                throw View.invalid(
                        "the shapes " + shapes.stream().map(Arrays::toString).collect(Collectors.joining(" and "))
                                + " do not broadcast together");
            }
        }
        return Views.checked(shape);
    }
}
