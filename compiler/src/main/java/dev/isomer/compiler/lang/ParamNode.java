package dev.isomer.compiler.lang;

import dev.isomer.compiler.Param;
import dev.isomer.compiler.ScalarType;

/** A scalar that is fixed for one call: a {@link Param}, or the extent of a dynamic axis. */
public final class ParamNode extends Node implements Param {
    private final String name;
    private final boolean inferred;

    private ParamNode(String name, ScalarType type, boolean inferred) {
        super(new Form.Variable(), type);
        this.name = name;
        this.inferred = inferred;
    }

    /** Returns a parameter whose value the caller gives. */
    public static ParamNode given(String name, ScalarType type) {
        return new ParamNode(Nodes.name("a parameter", name), type, false);
    }

    static ParamNode extentOf(String axis) {
        return new ParamNode(axis, ScalarType.I32, true);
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
