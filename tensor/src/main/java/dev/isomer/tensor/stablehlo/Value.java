package dev.isomer.tensor.stablehlo;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.engine.Views;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * A value of the function, with StableHLO's operations as methods. One that would change nothing writes nothing. A
 * reshape is written only once its result is used, so several in a row become one, or none.
 */
final class Value {
    private final Body body;
    private final String name;
    private final String element;
    private final long[] defined;
    private final long[] shape;

    Value(Body body, String name, String element, long[] shape) {
        this(body, name, element, shape, shape);
    }

    private Value(Body body, String name, String element, long[] defined, long[] shape) {
        this.body = body;
        this.name = name;
        this.element = element;
        this.defined = defined;
        this.shape = shape;
    }

    Body body() {
        return body;
    }

    long[] shape() {
        return shape.clone();
    }

    /** Returns one extent. A negative dimension counts from the last. */
    long shape(int dimension) {
        return shape[Math.floorMod(dimension, shape.length)];
    }

    int rank() {
        return shape.length;
    }

    /** Returns the shape with other extents in the place of its last {@code dropped}. */
    long[] shapeEnding(int dropped, long... extents) {
        return LongStream.concat(Arrays.stream(shape, 0, shape.length - dropped), Arrays.stream(extents))
                .toArray();
    }

    boolean isFloat() {
        return element.contains("f");
    }

    String type() {
        return Syntax.tensor(element, shape);
    }

    /** Returns what an operation calls it. */
    String name() {
        return Arrays.equals(defined, shape)
                ? name
                : new Value(body, name, element, defined).apply("reshape", "", element, shape).name;
    }

    /** Returns the operation {@code op this, others… attributes}. */
    Value apply(String op, String attributes, String resultElement, long[] resultShape, Value... others) {
        StringBuilder names = new StringBuilder(name());
        for (Value other : others) {
            names.append(", ").append(other.name());
        }
        return typed("stablehlo." + op + " " + names + attributes, resultElement, resultShape, others);
    }

    /** Returns an operation that is written out up to its types, of which this value's is the first. */
    Value typed(String operation, String resultElement, long[] resultShape, Value... others) {
        StringBuilder types = new StringBuilder(type());
        for (Value other : others) {
            types.append(", ").append(other.type());
        }
        return body.define(
                operation + " : (" + types + ") -> " + Syntax.tensor(resultElement, resultShape),
                resultElement,
                resultShape);
    }

    /** Returns a constant of this shape and type. */
    Value filled(Number number) {
        return body.filled(number, element, shape);
    }

    Value convert(ElementType type) {
        String wanted = Syntax.element(type);
        return wanted.equals(element) ? this : apply("convert", "", wanted, shape);
    }

    Value reshape(long... wanted) {
        return new Value(body, name, element, defined, wanted);
    }

    /** Returns the value whose dimension {@code d} is this one's {@code sources[d]}. */
    Value transpose(int... sources) {
        if (Arrays.equals(sources, range(0, rank()))) {
            return this;
        }
        long[] permuted = Arrays.stream(sources).mapToLong(d -> shape[d]).toArray();
        return apply("transpose", ", dims = " + Arrays.toString(sources), element, permuted);
    }

    /** Broadcasts as NumPy does. */
    Value broadcastTo(long... wanted) {
        if ((Views.size(wanted) == Views.size(shape) && Views.size(shape) > 0) || Arrays.equals(wanted, shape)) {
            return reshape(wanted);
        }
        String dimensions = Arrays.toString(range(wanted.length - rank(), wanted.length));
        return apply("broadcast_in_dim", ", dims = " + dimensions, element, wanted);
    }

    /** Returns {@code count} elements of each row, {@code step} apart. */
    Value slice(long from, long count, long step) {
        if (count == shape(-1)) {
            return this;
        }
        StringBuilder ranges = new StringBuilder(" [");
        for (int d = 0; d < rank() - 1; d++) {
            ranges.append("0:").append(shape[d]).append(", ");
        }
        ranges.append(from).append(':').append(from + (count - 1) * step + 1).append(step == 1 ? "" : ":" + step);
        return apply("slice", ranges + "]", element, shapeEnding(1, count));
    }

    /** Adds zeros to the end of each row that is shorter than {@code length}. */
    Value padTo(long length) {
        if (length <= shape(-1)) {
            return this;
        }
        long[] high = new long[rank()];
        String none = Arrays.toString(high);
        high[rank() - 1] = length - shape(-1);
        String amounts = ", low = " + none + ", high = " + Arrays.toString(high) + ", interior = " + none;
        Value zero = body.filled(0, "i32");
        Value padding = element.equals("i32") ? zero : zero.apply("convert", "", element, new long[0]);
        return apply("pad", amounts, element, shapeEnding(1, length), padding);
    }

    /** Joins each row with that of {@code other}. */
    Value concatenate(Value other) {
        return apply(
                "concatenate", ", dim = " + (rank() - 1), element, shapeEnding(1, shape(-1) + other.shape(-1)), other);
    }

    /** Returns the rows of this matrix that {@code ids} name. */
    Value gather(Value ids) {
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
    Value reduce(String op, Number start) {
        Value init = body.filled(start, element);
        String operation = "stablehlo.reduce(" + name() + " init: " + init.name() + ") applies stablehlo." + op
                + " across dimensions = [" + (rank() - 1) + "]";
        return typed(operation, element, shapeEnding(1), init).reshape(shapeEnding(1, 1));
    }

    /**
     * Contracts the last dimension with one of {@code other}'s last two. The dimensions of {@code other} before those
     * are batches.
     */
    Value dot(Value other, int contracted) {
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

    Value unary(String op) {
        return body.define("stablehlo." + op + " " + name() + " : " + type(), element, shape);
    }

    /** Returns an elementwise operation. Here and below, {@code other} is broadcast to this shape. */
    Value binary(String op, Value other) {
        return body.define(
                "stablehlo." + op + " " + name() + ", "
                        + other.broadcastTo(shape).name() + " : " + type(),
                element,
                shape);
    }

    Value add(Value other) {
        return binary("add", other);
    }

    Value add(Number number) {
        return add(filled(number));
    }

    Value subtract(Value other) {
        return binary("subtract", other);
    }

    Value multiply(Value other) {
        return binary("multiply", other);
    }

    Value multiply(Number number) {
        return multiply(filled(number));
    }

    Value divide(Value other) {
        return binary("divide", other);
    }

    /** Compares in a direction such as {@code LT}. */
    Value is(String direction, Value other) {
        return apply("compare " + direction + ",", "", "i1", shape, other.broadcastTo(shape));
    }

    Value is(String direction, Number number) {
        return is(direction, filled(number));
    }

    /** Returns this where {@code condition} holds, and {@code other} elsewhere. */
    Value where(Value condition, Value other) {
        return condition.broadcastTo(shape).apply("select", "", element, shape, this, other.broadcastTo(shape));
    }

    Value where(Value condition, Number number) {
        return where(condition, filled(number));
    }

    private static int[] range(int from, int to) {
        return IntStream.range(from, to).toArray();
    }
}
