package dev.isomer.compiler.lang;

import dev.isomer.compiler.Expr;
import dev.isomer.compiler.ScalarType;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Builds nodes, checking their types. */
public final class Nodes {
    private static final int MAX_NAME = 128;
    private static final int MAX_WORDS = 64;

    private Nodes() {}

    /** Refuses with {@code message} unless {@code condition} holds. */
    public static void require(boolean condition, String message) {
        if (!condition) {
            throw new IsomerException(Reason.INVALID_INPUT, message);
        }
    }

    /** Returns {@code name} if it is an identifier, so that it is safe in schedules, traces and generated code. */
    public static String name(String owner, String name) {
        boolean valid = !name.isEmpty() && name.length() <= MAX_NAME;
        for (int i = 0; valid && i < name.length(); i++) {
            valid = name.charAt(i) == '_' || Character.isLetterOrDigit(name.charAt(i));
        }
        if (!valid) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "the name of " + owner + " must be 1 to " + MAX_NAME + " letters, digits and underscores, not \""
                            + name + "\"");
        }
        return name;
    }

    /** Returns {@code expr} as an index, a bound or an extent. */
    static Node index(String role, Expr expr) {
        Node node = (Node) expr;
        require(!node.isFloat(), role + " must be an integer, not a float: convert it with toInt()");
        if (!node.fitsIndex()) {
            throw new IsomerException(Reason.TOO_LONG, role + " has more than " + Node.MAX_INDEX_SIZE + " operations");
        }
        return node;
    }

    /** Returns an f32 constant. */
    public static Node constant(float value) {
        return new Node(new Form.Constant(Float.floatToIntBits(value)), ScalarType.F32);
    }

    /** Returns an i32 constant. */
    public static Node constant(int value) {
        return new Node(new Form.Constant(value), ScalarType.I32);
    }

    /** Returns {@code value} as a constant of the same type as {@code other}. */
    public static Node literal(Expr other, int value) {
        return other.isFloat() ? constant((float) value) : constant(value);
    }

    /** Applies a primitive. Operands that are all constants give a constant. */
    public static Node apply(Op op, Expr... operands) {
        ScalarType type = operands[0].type();
        List<Node> nodes = new ArrayList<>(operands.length);
        long[] bits = new long[3];
        boolean constant = true;
        for (Expr operand : operands) {
            Node node = (Node) operand;
            if (node.type() != type) {
                throw mixed(op.name().toLowerCase(Locale.ROOT));
            }
            if (node.form() instanceof Form.Constant known) {
                bits[nodes.size()] = known.bits();
            } else {
                constant = false;
            }
            nodes.add(node);
        }
        if (!op.accepts(type)) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    op.name().toLowerCase(Locale.ROOT) + " takes "
                            + (type.isFloat() ? "integers, not floats" : "floats, not integers"));
        }
        Form form =
                constant ? new Form.Constant(op.evaluate(type, bits[0], bits[1], bits[2])) : new Form.Apply(op, nodes);
        return new Node(form, op.result(type));
    }

    /** See {@link Expr#dotBytes}. */
    public static Node dot(List<Expr> unsigned, List<Expr> signed, Expr scale) {
        require(
                unsigned.size() == signed.size() && !signed.isEmpty() && signed.size() <= MAX_WORDS,
                "dotBytes takes from 1 to " + MAX_WORDS + " words of each kind, but got " + unsigned.size()
                        + " unsigned and " + signed.size() + " signed");
        List<Node> operands = new ArrayList<>();
        for (int i = 0; i < signed.size(); i++) {
            operands.add((Node) unsigned.get(i));
            operands.add((Node) signed.get(i));
        }
        operands.add((Node) scale);
        require(operands.stream().noneMatch(Node::isFloat), "dotBytes takes integers, not floats");
        return new Node(new Form.Dot(operands), ScalarType.I32);
    }

    /** Returns 1 where the test holds and 0 elsewhere. */
    public static Node compare(Comparison test, Expr left, Expr right) {
        if (left.type() != right.type()) {
            throw mixed("a comparison");
        }
        return new Node(new Form.Select(test, (Node) left, (Node) right, constant(1), constant(0)), ScalarType.I32);
    }

    /** See {@link Expr#select}. */
    public static Node select(Expr condition, Expr then, Expr otherwise) {
        require(!condition.isFloat(), "the condition of a select must be a comparison or an integer, not a float");
        if (then.type() != otherwise.type()) {
            throw mixed("select");
        }
        Form.Select form = ((Node) condition).form() instanceof Form.Select test
                        && test.then().form().equals(new Form.Constant(1))
                        && test.otherwise().form().equals(new Form.Constant(0))
                ? new Form.Select(test.test(), test.left(), test.right(), (Node) then, (Node) otherwise)
                : new Form.Select(Comparison.NE, (Node) condition, constant(0), (Node) then, (Node) otherwise);
        return new Node(form, then.type());
    }

    private static IsomerException mixed(String what) {
        return new IsomerException(
                Reason.INVALID_INPUT, what + " mixes a float and an integer: convert one with toFloat() or toInt()");
    }
}
