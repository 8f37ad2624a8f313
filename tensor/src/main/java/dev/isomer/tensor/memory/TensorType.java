package dev.isomer.tensor.memory;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/** An element type and a shape, with the rules by which views change them. */
public record TensorType(ElementType element, List<Size> dims) {
    public static TensorType of(ElementType element, Size... shape) {
        return new TensorType(element, List.of(shape));
    }

    public int rank() {
        return dims.size();
    }

    public Size[] shape() {
        return Shapes.of(dims);
    }

    /** Returns one extent. A negative number counts from the last. */
    public Size dim(int number) {
        return dims.get(dimension(number));
    }

    /** Returns the dimension that a number names, which counts from the last if it is negative. */
    public int dimension(int number) {
        if (number < -rank() || number >= rank()) {
            throw invalid(this + " has no dimension " + number);
        }
        return number < 0 ? number + rank() : number;
    }

    public Size count() {
        return Shapes.count(shape());
    }

    /** Returns the bytes that it takes when it is dense. */
    public Size bytes() {
        return count().times(element.bytes());
    }

    public boolean isFloat() {
        return element.isFloat();
    }

    public TensorType as(ElementType other) {
        return new TensorType(other, dims);
    }

    public TensorType with(Size... shape) {
        return of(element, shape);
    }

    /** Returns it under another shape of as many elements, in which one extent may be −1 for what the others leave. */
    public TensorType reshaped(Size[] wanted) {
        Size[] shape = wanted;
        int open = List.of(wanted).indexOf(Size.constant(-1));
        if (open >= 0) {
            Size others = Shapes.count(Shapes.checked(Shapes.with(wanted, open, Size.ONE)));
            Size rest = count().over(others);
            shape = Shapes.with(wanted, open, rest == null ? count().div(others) : rest);
            if (rest == null
                    && (others.isEqualTo(Size.ZERO) || !Shapes.count(shape).isEqualTo(count()))) {
                throw invalid(this + " cannot take the shape " + Shapes.text(wanted));
            }
        } else if (!Shapes.count(Shapes.checked(shape)).isEqualTo(count())) {
            throw invalid(this + " has " + count().example() + " elements, and " + Shapes.text(shape) + " has "
                    + Shapes.count(shape).example());
        }
        return with(Shapes.checked(shape));
    }

    /** Returns it without these dimensions, which must have the extent 1; or, if none is named, without all that have. */
    public TensorType squeezed(int[] numbers) {
        BitSet named = named(numbers, rank());
        List<Size> kept = new ArrayList<>();
        for (int d = 0; d < rank(); d++) {
            boolean unit = (named.get(d) || named.isEmpty()) && dim(d).isEqualTo(Size.ONE);
            if (named.get(d) && !unit) {
                throw invalid("dimension " + d + " of " + this + " does not have the extent 1");
            } else if (!unit) {
                kept.add(dim(d));
            }
        }
        return with(Shapes.of(kept));
    }

    /** Returns it with new dimensions of extent 1, which have these numbers in the result. */
    public TensorType unsqueezed(int[] numbers) {
        List<Size> shape = new ArrayList<>(dims);
        named(numbers, rank() + numbers.length).stream().forEach(d -> shape.add(d, Size.ONE));
        return with(Shapes.of(shape));
    }

    private static BitSet named(int[] numbers, int rank) {
        BitSet named = new BitSet();
        Arrays.stream(numbers).filter(n -> n >= -rank && n < rank).forEach(n -> named.set(Math.floorMod(n, rank)));
        if (named.cardinality() < numbers.length) {
            throw invalid(Arrays.toString(numbers) + " does not name different dimensions among " + rank);
        }
        return named;
    }

    /** Returns the order of its dimensions with two of them swapped. */
    public int[] swapping(int first, int second) {
        int[] order = IntStream.range(0, rank()).toArray();
        order[dimension(first)] = dimension(second);
        order[dimension(second)] = dimension(first);
        return order;
    }

    /** Returns a user's order of its dimensions with no negative number, or refuses one that does not name each once. */
    public int[] order(int[] numbers) {
        int[] order = Arrays.stream(numbers).map(this::dimension).toArray();
        if (order.length != rank() || Arrays.stream(order).distinct().count() != rank()) {
            throw invalid(Arrays.toString(numbers) + " does not name each dimension of " + this + " once");
        }
        return order;
    }

    public TensorType permuted(int[] order) {
        return with(Shapes.permuted(shape(), order));
    }

    public TensorType sliced(int dimension, Size from, Size to) {
        if (!Size.ZERO.isAtMost(from) || !from.isAtMost(to) || !to.isAtMost(dim(dimension))) {
            throw invalid("dimension " + dimension + " of " + this + " has no indices from " + from.example()
                    + " up to " + to.example());
        }
        return with(Shapes.with(shape(), dimension(dimension), to.minus(from)));
    }

    public TensorType broadcastTo(Size[] wanted) {
        if (!Shapes.broadcastsTo(shape(), Shapes.checked(wanted))) {
            throw invalid(this + " does not broadcast to " + Shapes.text(wanted));
        }
        return with(wanted);
    }

    /** Returns it with its sizes as arithmetic, such as {@code F32[tokens, 576]}. */
    public String formula() {
        return element + dims.stream().map(Size::formula).toList().toString();
    }

    /** Returns it for a message, with the extents of the run at hand. */
    @Override
    public String toString() {
        return element + Shapes.text(shape());
    }
}
