package dev.isomer.compiler.lang;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Source;
import java.util.ArrayList;
import java.util.List;

/** What inputs, stages and states share: a name, a type, a shape and strides. */
public abstract sealed class Array implements Source permits InputArray, StageArray, StateArray {
    /** The most dimensions that an array may have. */
    public static final int MAX_RANK = 12;

    private static final long MAX_STRIDE = 1L << 46;

    private final String name;
    private final ElementType type;
    private final List<AxisNode> shape;
    private final List<Long> strides;

    Array(String name, ElementType type, List<AxisNode> shape, List<Long> strides) {
        this.name = Nodes.name("an array", name);
        this.type = type;
        this.shape = shape;
        this.strides = strides;
        Nodes.require(
                shape.size() <= MAX_RANK, name + " has " + shape.size() + " dimensions; the limit is " + MAX_RANK);
    }

    static List<AxisNode> nodes(List<Axis> axes) {
        List<AxisNode> nodes = new ArrayList<>();
        for (Axis axis : axes) {
            nodes.add((AxisNode) axis);
        }
        return nodes;
    }

    final List<Long> checkedStrides(long[] given) {
        Nodes.require(
                given.length == shape.size(),
                name + " has " + shape.size() + " dimensions, but " + given.length + " strides were given");
        List<Long> list = new ArrayList<>();
        for (long stride : given) {
            Nodes.require(stride >= ANY_STRIDE && stride <= MAX_STRIDE, name + " cannot have the stride " + stride);
            list.add(stride);
        }
        return list;
    }

    @Override
    public final String name() {
        return name;
    }

    @Override
    public final ElementType type() {
        return type;
    }

    /** Returns the axes whose extents are the array's dimensions in memory. */
    public final List<AxisNode> shape() {
        return shape;
    }

    /** Returns the declared strides, or an empty list for a dense row-major array. */
    public final List<Long> strides() {
        return strides;
    }

    @Override
    public final Node at(Expr... index) {
        return load(index, false);
    }

    @Override
    public final Node clampedAt(Expr... index) {
        return load(index, true);
    }

    @Override
    public final Expr atOr(Expr outside, Expr... index) {
        return orOutside(outside, index, 0);
    }

    /** Reads as {@link #atOr} does, where the dimensions before {@code first} are known to be in range. */
    final Expr orOutside(Expr outside, Expr[] index, int first) {
        Expr value = clampedAt(index);
        for (int d = first; d < index.length; d++) {
            Expr nearest = index[d].min(shape.get(d).extent().sub(1)).max(Expr.of(0));
            value = index[d].equals(shape.get(d)) ? value : Expr.select(index[d].eq(nearest), value, outside);
        }
        return value;
    }

    private Node load(Expr[] index, boolean clamped) {
        Nodes.require(
                !(this instanceof StageArray stage && stage.scatter() != null),
                name + " is scattered, so no stage can read it");
        Nodes.require(
                index.length == shape.size(),
                name + " has " + shape.size() + " dimensions, but " + index.length + " indices were given");
        List<Node> nodes = new ArrayList<>();
        for (Expr expr : index) {
            nodes.add(Nodes.index("an index of " + name, expr));
        }
        return new Node(new Form.Load(this, nodes, clamped), type.scalarType());
    }

    @Override
    public final String toString() {
        return name;
    }
}
