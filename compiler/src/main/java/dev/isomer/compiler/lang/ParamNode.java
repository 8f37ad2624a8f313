package dev.isomer.compiler.lang;

import dev.isomer.compiler.Param;

/** A scalar that is fixed for one call: a {@link Param}, or the extent of a dynamic axis. */
public final class ParamNode extends Node implements Param {
    private final String name;
    private final boolean inferred;

    private ParamNode(String name, boolean isFloat, boolean inferred) {
        super(new Form.Variable(), isFloat);
        this.name = name;
        this.inferred = inferred;
    }

    /** Returns a parameter whose value the caller gives. */
    public static ParamNode given(String name, boolean isFloat) {
        return new ParamNode(Nodes.name("a parameter", name), isFloat, false);
    }

    static ParamNode extentOf(String axis) {
        return new ParamNode(axis, false, true);
    }

    @Override
    public String name() {
        return name;
    }

    /** Returns whether this is an extent that is read from an operand's shape. */
    public boolean inferred() {
        return inferred;
    }
}
