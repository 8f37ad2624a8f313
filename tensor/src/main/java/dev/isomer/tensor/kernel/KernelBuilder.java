package dev.isomer.tensor.kernel;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Param;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes a kernel where an op is lowered, on the operands at hand. Its axes remember their extents, and its inputs take their
 * strides as they are. Kernels with equal equations share their code.
 */
public final class KernelBuilder {
    private final Site site;
    private final String op;
    private final Map<Axis, Size> extents = new HashMap<>();
    private final Map<String, View> operands = new HashMap<>();
    private final Map<String, Size> sizes = new HashMap<>();
    private final List<IndexCheckedSpec.Lookup> lookups = new ArrayList<>();
    private @Nullable ElementType stored;

    public KernelBuilder(Site site, String op) {
        this.site = site;
        this.op = op;
    }

    /** Has the result stored as {@code type}, and not as the type of its value. */
    public KernelBuilder storing(ElementType type) {
        stored = type;
        return this;
    }

    /** Returns an axis whose extent is not compiled in. It must become a dimension of an input or of the result. */
    public Axis axis(Size extent) {
        return noted(Axis.dynamic("d" + extents.size()), extent);
    }

    /** Returns an axis whose extent is compiled in. */
    public Axis fixed(String name, long extent) {
        return noted(Axis.of(name, extent), Size.constant(extent));
    }

    private Axis noted(Axis axis, Size extent) {
        extents.put(axis, extent);
        return axis;
    }

    /** Returns an {@link #axis} for each extent. */
    public List<Axis> axes(Size... shape) {
        List<Axis> axes = new ArrayList<>();
        for (Size extent : shape) {
            axes.add(axis(extent));
        }
        return axes;
    }

    /** Returns an i32 that is not compiled in. */
    public Expr integer(Size value) {
        String name = "p" + sizes.size();
        sizes.put(name, value);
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
        return input(view.broadcastTo(shape(axes)), axes).at(Axes.index(axes));
    }

    /**
     * Returns an {@link #element} as an index into one dimension of {@code array}, which has the axes {@code own}. A negative one
     * counts from the end, and a call that has one out of range is refused.
     */
    public Expr index(View indices, List<Axis> axes, Input array, List<Axis> own, int dimension) {
        Input input = input(indices.broadcastTo(shape(axes)), axes);
        lookups.add(new IndexCheckedSpec.Lookup(input.name(), array.name(), dimension));
        Expr index = input.at(Axes.index(axes)).toInt();
        return Expr.select(index.lt(0), index.add(own.get(dimension).extent()), index);
    }

    /** Returns the extents of some of its axes. */
    public Size[] shape(List<Axis> axes) {
        return axes.stream().map(extents::get).toArray(Size[]::new);
    }

    /** Submits the kernel, whose result has the element type of {@code model}, and its order in memory where that is free. */
    public View resultLike(View model, List<Axis> axes, Expr value) {
        stored = model.type();
        return site.choosesLayouts() ? result(axes, value, model.memoryOrder()) : result(axes, value);
    }

    /** Submits the kernel with its axes lying in memory in {@code order}, and returns the result with them as given. */
    public View result(List<Axis> axes, Expr value, int[] order) {
        if (Arrays.equals(order, IntStream.range(0, order.length).toArray())) {
            return result(axes, value);
        }
        List<Axis> turned = Arrays.stream(order).mapToObj(axes::get).toList();
        return submit(site.temporary(type(turned, value)), turned, value).permuted(Shapes.inverse(order));
    }

    /** Submits the kernel, and returns its result, which is dense. */
    public View result(List<Axis> axes, Expr value) {
        return submit(site.result(type(axes, value), false), axes, value);
    }

    private TensorType type(List<Axis> axes, Expr value) {
        return TensorType.of(stored == null ? value.type().elementType() : stored, shape(axes));
    }

    private View submit(View y, List<Axis> axes, Expr value) {
        Definition algorithm =
                (Definition) Algorithm.of(op, Stage.of("y", axes, value).storedAs(y.type()));
        Map<String, View> used = new HashMap<>(Map.of("y", y));
        algorithm.inputs().forEach(input -> used.put(input.name(), Objects.requireNonNull(operands.get(input.name()))));
        Map<String, Size> given = new HashMap<>(sizes);
        given.keySet()
                .retainAll(algorithm.params().stream().map(ParamNode::name).toList());
        AlgorithmSpec plain = new AlgorithmSpec(algorithm, true, null);
        KernelSpec spec = lookups.isEmpty()
                ? plain
                : new IndexCheckedSpec(plain, List.copyOf(lookups), site.node().orElse(op));
        return site.submit(KernelCall.of(spec, used, y).with(given));
    }
}
