package dev.isomer.tensor.stablehlo;

import dev.isomer.compiler.ElementType;
import java.util.Arrays;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * A value of the function, with StableHLO's operations as methods. One that would change nothing writes nothing. A
 * reshape is written only once its result is used, so several in a row become one, or none.
 */
public final class HloValue {
    private final HloFunction body;
    private final String name;
    private final String element;
    private final long[] defined;
    private final long[] shape;

    HloValue(HloFunction body, String name, String element, long[] shape) {
        this(body, name, element, shape, shape);
    }

    private HloValue(HloFunction body, String name, String element, long[] defined, long[] shape) {
        this.body = body;
        this.name = name;
        this.element = element;
        this.defined = defined;
        this.shape = shape;
    }

    public HloFunction body() {
        return body;
    }

    public long[] shape() {
        return shape.clone();
    }

    /** Returns one extent. A negative dimension counts from the last. */
    public long shape(int dimension) {
        return shape[Math.floorMod(dimension, shape.length)];
    }

    public int rank() {
        return shape.length;
    }

    /** Returns the shape with other extents in the place of its last {@code dropped}. */
    public long[] shapeEnding(int dropped, long... extents) {
        return LongStream.concat(Arrays.stream(shape, 0, shape.length - dropped), Arrays.stream(extents))
                .toArray();
    }

    /** Returns the type of its elements, as MLIR spells it. */
    public String element() {
        return element;
    }

    public boolean isFloat() {
        return element.contains("f");
    }

    public boolean isWide() {
        return element.endsWith("64");
    }

    public String type() {
        return HloSyntax.tensor(element, shape);
    }

    /** Returns what an operation calls it. */
    public String name() {
        return Arrays.equals(defined, shape)
                ? name
                : new HloValue(body, name, element, defined).apply("reshape", "", element, shape).name;
    }

    /** Returns the operation {@code op this, others… attributes}. */
    public HloValue apply(String op, String attributes, String resultElement, long[] resultShape, HloValue... others) {
        StringBuilder names = new StringBuilder(name());
        for (HloValue other : others) {
            names.append(", ").append(other.name());
        }
        return typed("stablehlo." + op + " " + names + attributes, resultElement, resultShape, others);
    }

    /** Returns an operation that is written out up to its types, of which this value's is the first. */
    public HloValue typed(String operation, String resultElement, long[] resultShape, HloValue... others) {
        StringBuilder types = new StringBuilder(type());
        for (HloValue other : others) {
            types.append(", ").append(other.type());
        }
        return body.define(
                operation + " : (" + types + ") -> " + HloSyntax.tensor(resultElement, resultShape),
                resultElement,
                resultShape);
    }

    /** Returns a constant of this shape and type. */
    public HloValue filled(Number number) {
        return body.filled(number, element, shape);
    }

    public HloValue convert(ElementType type) {
        String wanted = HloSyntax.element(type);
        return wanted.equals(element) ? this : apply("convert", "", wanted, shape);
    }

    public HloValue reshape(long... wanted) {
        return new HloValue(body, name, element, defined, wanted);
    }

    /** Returns the value whose dimension {@code d} is this one's {@code sources[d]}. */
    public HloValue transpose(int... sources) {
        if (Arrays.equals(sources, range(0, rank()))) {
            return this;
        }
        long[] permuted = Arrays.stream(sources).mapToLong(d -> shape[d]).toArray();
        return apply("transpose", ", dims = " + Arrays.toString(sources), element, permuted);
    }

    /** Broadcasts as NumPy does. */
    public HloValue broadcastTo(long... wanted) {
        if ((count(wanted) == count(shape) && count(shape) > 0) || Arrays.equals(wanted, shape)) {
            return reshape(wanted);
        }
        String dimensions = Arrays.toString(range(wanted.length - rank(), wanted.length));
        return apply("broadcast_in_dim", ", dims = " + dimensions, element, wanted);
    }

    /** Returns {@code count} indices of one dimension, {@code step} apart. A negative dimension counts from the last. */
    public HloValue slice(int dimension, long from, long count, long step) {
        int sliced = Math.floorMod(dimension, rank());
        if (count == shape[sliced]) {
            return this;
        }
        StringJoiner ranges = new StringJoiner(", ", " [", "]");
        for (int d = 0; d < rank(); d++) {
            ranges.add(
                    d != sliced
                            ? "0:" + shape[d]
                            : from + ":" + (from + Math.max(0, (count - 1) * step + 1))
                                    + (step == 1 ? "" : ":" + step));
        }
        long[] smaller = shape();
        smaller[sliced] = count;
        return apply("slice", ranges.toString(), element, smaller);
    }

    /** Joins each row with that of {@code other}. */
    public HloValue concatenate(HloValue other) {
        return apply(
                "concatenate", ", dim = " + (rank() - 1), element, shapeEnding(1, shape(-1) + other.shape(-1)), other);
    }

    /** Returns the rows of this matrix that {@code ids} name. */
    public HloValue gather(HloValue ids) {
        String numbers = "#stablehlo.gather<offset_dims = [" + ids.rank()
                + "], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = " + ids.rank() + ">";
        String attributes = "{dimension_numbers = " + numbers + ", slice_sizes = array<i64: 1, " + shape(1) + ">}";
        return typed(
                "\"stablehlo.gather\"(" + name() + ", " + ids.name() + ") " + attributes,
                element,
                ids.shapeEnding(0, shape(1)),
                ids);
    }

    /** Reduces each row, and keeps it as a dimension of extent 1. */
    public HloValue reduce(String op, Number start) {
        HloValue init = body.filled(start, element);
        String operation = "stablehlo.reduce(" + name() + " init: " + init.name() + ") applies stablehlo." + op
                + " across dimensions = [" + (rank() - 1) + "]";
        return typed(operation, element, shapeEnding(1), init).reshape(shapeEnding(1, 1));
    }

    /**
     * Contracts the last dimension with one of {@code other}'s last two. The dimensions of {@code other} before those
     * are batches.
     */
    public HloValue dot(HloValue other, int contracted) {
        long[] product = shapeEnding(1, other.shape(contracted == -1 ? -2 : -1));
        if (shape(-1) == 0) {
            // IREE's compiler crashes on a sum of no terms.
            return body.filled(0, element, product);
        }
        String batches = Arrays.toString(range(0, other.rank() - 2));
        String attributes = (other.rank() == 2 ? "" : ", batching_dims = " + batches + " x " + batches)
                + ", contracting_dims = [" + (rank() - 1) + "] x [" + (other.rank() + contracted)
                + "], precision = [HIGHEST, HIGHEST]";
        return apply("dot_general", attributes, element, product, other);
    }

    public HloValue unary(String op) {
        return body.define("stablehlo." + op + " " + name() + " : " + type(), element, shape);
    }

    /** Returns an elementwise operation. Here and below, {@code other} is broadcast to this shape. */
    public HloValue binary(String op, HloValue other) {
        return body.define(
                "stablehlo." + op + " " + name() + ", "
                        + other.broadcastTo(shape).name() + " : " + type(),
                element,
                shape);
    }

    public HloValue add(HloValue other) {
        return binary("add", other);
    }

    public HloValue add(Number number) {
        return add(filled(number));
    }

    public HloValue subtract(HloValue other) {
        return binary("subtract", other);
    }

    public HloValue multiply(HloValue other) {
        return binary("multiply", other);
    }

    public HloValue multiply(Number number) {
        return multiply(filled(number));
    }

    public HloValue divide(HloValue other) {
        return binary("divide", other);
    }

    /** Compares in a direction such as {@code LT}. */
    public HloValue is(String direction, HloValue other) {
        return apply("compare " + direction + ",", "", "i1", shape, other.broadcastTo(shape));
    }

    public HloValue is(String direction, Number number) {
        return is(direction, filled(number));
    }

    /** Returns this where {@code condition} holds, and {@code other} elsewhere. */
    public HloValue where(HloValue condition, HloValue other) {
        return condition.broadcastTo(shape).apply("select", "", element, shape, this, other.broadcastTo(shape));
    }

    public HloValue where(HloValue condition, Number number) {
        return where(condition, filled(number));
    }

    static long count(long[] shape) {
        return Arrays.stream(shape).reduce(1, Math::multiplyExact);
    }

    private static int[] range(int from, int to) {
        return IntStream.range(from, to).toArray();
    }
}
