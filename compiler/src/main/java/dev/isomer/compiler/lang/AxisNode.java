package dev.isomer.compiler.lang;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.ScalarType;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.List;

/** The implementation of {@link Axis}. */
public final class AxisNode extends Node implements Axis {
    private final String name;
    private final Node extent;

    private AxisNode(String name, Node extent) {
        super(new Form.Variable(), ScalarType.I32);
        this.name = Nodes.name("an axis", name);
        this.extent = extent;
    }

    /** See {@link Axis#of(String, long)}. */
    public static AxisNode constant(String name, long extent) {
        Nodes.require(extent >= 0, "axis " + name + " has the negative extent " + extent);
        if (extent > Integer.MAX_VALUE) {
            throw new IsomerException(
                    Reason.TOO_LONG, "axis " + name + " has the extent " + extent + "; the limit is 2147483647");
        }
        return new AxisNode(name, Nodes.constant((int) extent));
    }

    /** See {@link Axis#of(String, Expr)}. */
    public static AxisNode derived(String name, Expr extent) {
        Node node = Nodes.index("the extent of " + name, extent);
        Nodes.require(
                node.structural() && node.free().isEmpty(),
                "the extent of " + name + " may use only other extents, integer parameters and constants");
        boolean natural = node instanceof ParamNode param && param.inferred();
        return new AxisNode(name, natural ? node : (Node) node.max(Nodes.constant(0)));
    }

    /** Returns an axis whose {@link #extent} is this very node, if another axis could have had it. */
    public static AxisNode over(String name, Expr extent) {
        AxisNode derived = derived(name, extent);
        Node node = (Node) extent;
        boolean natural = switch (node.form()) {
            case Form.Constant(long bits) -> bits >= 0;
            case Form.Apply(Op op, List<Node> operands) ->
                op == Op.MAX && operands.getLast().form().equals(new Form.Constant(0));
            default -> false;
        };
        return natural ? new AxisNode(name, node) : derived;
    }

    /** See {@link Axis#dynamic}. */
    public static AxisNode dynamic(String name) {
        return new AxisNode(name, ParamNode.extentOf(name));
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public Node extent() {
        return extent;
    }

    /** Returns the extent if it is a constant, and -1 otherwise. */
    public long knownExtent() {
        return extent.form() instanceof Form.Constant(long bits) ? bits : -1;
    }
}
