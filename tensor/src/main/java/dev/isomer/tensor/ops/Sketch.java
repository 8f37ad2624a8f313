package dev.isomer.tensor.ops;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Param;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.tensor.engine.View;
import dev.isomer.tensor.engine.Vocabulary;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * An op that is written where it is called, on the operands at hand. Its axes remember their extents, and its inputs
 * take their strides as they are. Sketches with equal equations share a kernel.
 */
public final class Sketch {
    private final Vocabulary ops;
    private final String op;
    private final Map<Axis, Long> extents = new HashMap<>();
    private final Map<String, View> operands = new HashMap<>();
    private final Map<String, Number> params = new HashMap<>();

    public Sketch(Vocabulary ops, String op) {
        this.ops = ops;
        this.op = op;
    }

    /** Returns an axis whose extent is not compiled in. It must become a dimension of an input or of the result. */
    public Axis axis(long extent) {
        return noted(Axis.dynamic("d" + extents.size()), extent);
    }

    /** Returns an axis whose extent is compiled in. */
    public Axis fixed(String name, long extent) {
        return noted(Axis.of(name, extent), extent);
    }

    private Axis noted(Axis axis, long extent) {
        extents.put(axis, extent);
        return axis;
    }

    /** Returns an {@link #axis} for each extent. */
    public List<Axis> axes(long... shape) {
        List<Axis> axes = new ArrayList<>();
        for (long extent : shape) {
            axes.add(axis(extent));
        }
        return axes;
    }

    /** Returns a number that is not compiled in. */
    public Expr integer(int value) {
        String name = "p" + params.size();
        params.put(name, value);
        return Param.i32(name);
    }

    /** Returns an input with these axes. Strides are compiled in as far as the last extents are. */
    public Input input(View view, List<Axis> shape) {
        int fixed = 0;
        while (fixed < shape.size() && ((AxisNode) shape.get(shape.size() - 1 - fixed)).knownExtent() >= 0) {
            fixed++;
        }
        String name = "x" + operands.size();
        operands.put(name, view);
        return Layout.of(view, fixed).input(name, shape);
    }

    /** Returns the element of an input that has these axes, or broadcasts to them. */
    public Expr element(View view, List<Axis> axes) {
        return input(view.broadcastTo(shape(axes)), axes).at(Shapes.index(axes));
    }

    private long[] shape(List<Axis> axes) {
        long[] shape = new long[axes.size()];
        Arrays.setAll(shape, d -> Objects.requireNonNull(extents.get(axes.get(d))));
        return shape;
    }

    /** Submits the op with its axes lying in memory in {@code order}, and returns the result with them as given. */
    public View result(List<Axis> axes, Expr value, int[] order) {
        return result(Arrays.stream(order).mapToObj(axes::get).toList(), value).permuted(Shapes.inverse(order));
    }

    /** Submits the op, and returns its result, which is dense and has 32 bits an element. */
    public View result(List<Axis> axes, Expr value) {
        Algorithm algorithm = Algorithm.of(op, Stage.of("y", axes, value));
        View y = ops.result(value.type().elementType(), shape(axes), false);
        Map<String, View> used = new HashMap<>(Map.of("y", y));
        List<View> inputs = new ArrayList<>();
        for (Input input : algorithm.inputs()) {
            inputs.add(Objects.requireNonNull(operands.get(input.name())));
            used.put(input.name(), inputs.getLast());
        }
        Map<String, Number> given = new HashMap<>(params);
        given.keySet()
                .retainAll(((Definition) algorithm)
                        .params().stream().map(ParamNode::name).toList());
        return ops.submit(
                new Use(op, inputs, Map.of(Use.FOREIGN, "an imported op")),
                new Call(new UserAlgorithm(algorithm, true), used, given, y));
    }
}
