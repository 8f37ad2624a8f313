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
    public static Node index(String role, Expr expr) {
        Node node = (Node) expr;
        require(!node.isFloat(), role + " must be an integer, not a float: convert it with toInt()");
        require(node.type() == ScalarType.I32, role + " must be an i32, not an i64: convert it with toInt()");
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

    /** Returns the constant with these {@link Bits}. */
    public static Node constant(ScalarType type, long bits) {
        return new Node(new Form.Constant(bits), type);
    }

    /** Returns {@code value} as a constant of a type, which as an integer must hold it. */
    public static Node literal(ScalarType type, long value) {
        if (type == ScalarType.I32 && value != (int) value) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "the literal " + value + " does not fit an i32: convert the other side with toLong()");
        }
        return constant(type, Bits.ofInteger(type, value));
    }

    /** Returns the nearest constant of a type of floats. */
    public static Node literal(ScalarType type, double value) {
        if (!type.isFloat()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "the literal " + value
                            + " mixes a float and an integer: convert the other side with toFloat() or toDouble()");
        }
        return constant(type, Bits.of(type, value));
    }

    /** Returns indices that are each an expression or a Java integer. */
    public static Expr[] indices(String array, Object[] given) {
        Expr[] indices = new Expr[given.length];
        for (int d = 0; d < given.length; d++) {
            indices[d] = switch (given[d]) {
                case Expr expr -> expr;
                case Integer _, Long _, Short _, Byte _ -> literal(ScalarType.I32, ((Number) given[d]).longValue());
                default ->
                    throw new IsomerException(
                            Reason.INVALID_INPUT,
                            "an index of " + array + " must be an Expr or an integer, not a "
                                    + given[d].getClass().getSimpleName());
            };
        }
        return indices;
    }

    /** Applies a primitive. Operands that are all constants give a constant. */
    public static Node apply(Op op, Expr... operands) {
        ScalarType type = operands[0].type();
        List<Node> nodes = new ArrayList<>(operands.length);
        long[] bits = new long[3];
        boolean constant = true;
        for (Expr operand : operands) {
            Node node = (Node) operand;
            if (node.type() != op.operand(nodes.size(), type)) {
                throw mixed(op.name().toLowerCase(Locale.ROOT), type, node.type());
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
        requireWordCounts("dotBytes", unsigned, signed);
        List<Node> operands = new ArrayList<>();
        for (int i = 0; i < signed.size(); i++) {
            operands.add((Node) unsigned.get(i));
            operands.add((Node) signed.get(i));
        }
        operands.add((Node) scale);
        requireWords("dotBytes", operands);
        return new Node(new Form.Dot(operands), ScalarType.I32);
    }

    /** Refuses the two sides of a dot of bytes unless they are equally long, and within the limit. */
    public static void requireWordCounts(String what, List<Expr> a, List<Expr> b) {
        require(
                a.size() == b.size() && !a.isEmpty() && a.size() <= MAX_WORDS,
                what + " takes from 1 to " + MAX_WORDS + " words on each side, but got " + a.size() + " and "
                        + b.size());
    }

    /** Refuses operands that are not i32s, whose bytes {@code what} works on. */
    public static void requireWords(String what, List<? extends Expr> words) {
        for (Expr word : words) {
            require(!word.isFloat(), what + " takes integers, not floats");
            require(word.type() == ScalarType.I32, what + " takes i32 values, not i64");
        }
    }

    /** See {@link Expr#lookUpBytes(List, Expr)}. */
    public static Node lookUp(List<Expr> table, Expr indices) {
        require(table.size() == 4, "lookUpBytes takes a table of 4 words, not " + table.size());
        requireWords("lookUpBytes", table);
        requireWords("lookUpBytes", List.of(indices));
        return apply(Op.LOOKUP, indices, joined(table.get(0), table.get(1)), joined(table.get(2), table.get(3)));
    }

    private static Expr joined(Expr low, Expr high) {
        return low.toLong().and(0xffffffffL).or(high.toLong().shiftLeft(Integer.SIZE));
    }

    /** Returns 1 where the test holds and 0 elsewhere. */
    public static Node compare(Comparison test, Expr left, Expr right) {
        requireOneType("a comparison", left, right);
        return new Node(new Form.Select(test, (Node) left, (Node) right, constant(1), constant(0)), ScalarType.I32);
    }

    /** See {@link Expr#select}. */
    public static Node select(Expr condition, Expr then, Expr otherwise) {
        require(!condition.isFloat(), "the condition of a select must be a comparison or an integer, not a float");
        requireOneType("select", then, otherwise);
        Form.Select form = ((Node) condition).form() instanceof Form.Select test
                        && test.then().form().equals(new Form.Constant(1))
                        && test.otherwise().form().equals(new Form.Constant(0))
                ? new Form.Select(test.test(), test.left(), test.right(), (Node) then, (Node) otherwise)
                : new Form.Select(
                        Comparison.NE, (Node) condition, constant(condition.type(), 0), (Node) then, (Node) otherwise);
        return new Node(form, then.type());
    }

    /** Refuses two operands of different types. */
    public static void requireOneType(String what, Expr a, Expr b) {
        if (a.type() != b.type()) {
            throw mixed(what, a.type(), b.type());
        }
    }

    private static IsomerException mixed(String what, ScalarType a, ScalarType b) {
        boolean inOrder = a.compareTo(b) < 0;
        return new IsomerException(
                Reason.INVALID_INPUT,
                what + " mixes " + kinds(a, b) + ": convert one with " + conversion(inOrder ? a : b) + " or "
                        + conversion(inOrder ? b : a));
    }

    /** Names two types that differ. */
    static String kinds(ScalarType a, ScalarType b) {
        return a.isWide() || b.isWide()
                ? ("an " + a + " and an " + b).toLowerCase(Locale.ROOT)
                : "a float and an integer";
    }

    static String conversion(ScalarType to) {
        return switch (to) {
            case F32 -> "toFloat()";
            case I32 -> "toInt()";
            case F64 -> "toDouble()";
            case I64 -> "toLong()";
        };
    }
}
