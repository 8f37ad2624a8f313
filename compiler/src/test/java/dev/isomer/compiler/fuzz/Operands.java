package dev.isomer.compiler.fuzz;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.Bits;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.reference.Elements;
import dev.isomer.compiler.testing.AwkwardValues;
import dev.isomer.compiler.testing.Guarded;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;

/** The memory of one case. Each operand has a guard page on one side, and bytes that must not change on the other. */
final class Operands {
    private static final int SLACK = 128;
    private static final byte UNWRITTEN = 0x5a;

    private final Definition definition;
    private final Random random;
    private final List<Operand> operands = new ArrayList<>();
    private final List<MemorySegment> surroundings = new ArrayList<>();

    Operands(Definition definition, Sizes sizes, long seed, Arena arena) {
        this.definition = definition;
        this.random = new Random(seed);
        double awkward = new double[] {0, 0.01, 0.2}[random.nextInt(3)];
        for (Array array : definition.operands()) {
            long[] shape = array.shape().stream().mapToLong(sizes::extent).toArray();
            long[] strides = strides(array, shape);
            long span = Operand.span(array.type(), shape, strides);
            boolean atStart = random.nextInt(3) == 0;
            MemorySegment all =
                    atStart ? Guarded.startingAtGuard(arena, span + SLACK) : Guarded.endingAtGuard(arena, span + SLACK);
            surroundings.add(all.fill(UNWRITTEN));
            operands.add(new Operand(all.asSlice(atStart ? 0 : SLACK, span), array.type(), shape, strides));
            if (!definition.isOutput(array)) {
                fill(operands.getLast(), awkward);
            }
        }
        for (StageArray stage : definition.stages()) {
            if (stage.scatter() != null) {
                fillSlots(stage.scatter(), sizes);
            }
        }
    }

    List<Operand> list() {
        return operands;
    }

    /** Strides that the algorithm leaves to the call step over all the declared ones. */
    private long[] strides(Array array, long[] shape) {
        long[] strides = new long[shape.length];
        long next = 1;
        for (int d = 0; d < array.strides().size(); d++) {
            strides[d] = array.strides().get(d);
            next = Math.max(next, strides[d] * shape[d]);
        }
        for (int d = shape.length - 1; d >= 0; d--) {
            if (array.strides().isEmpty() || strides[d] == Source.ANY_STRIDE) {
                strides[d] = next + (array.strides().isEmpty() ? 0 : random.nextInt(2));
                next = strides[d] * Math.max(1, shape[d]);
            }
        }
        return strides;
    }

    private void fill(Operand operand, double awkward) {
        ElementType type = operand.type();
        for (long i = 0; i < operand.segment().byteSize() / type.bytes(); i++) {
            long bits = switch (type.scalarType()) {
                case F32 -> Float.floatToIntBits(AwkwardValues.next(random, awkward));
                case I32 -> integer(awkward);
                case F64 -> Double.doubleToLongBits(AwkwardValues.nextDouble(random, awkward));
                case I64 -> random.nextBoolean() ? integer(awkward) : AwkwardValues.nextLong(random);
            };
            Elements.store(operand.segment(), type, i, bits);
        }
    }

    private int integer(double awkward) {
        if (random.nextDouble() >= awkward) {
            return random.nextInt(-4, 36);
        }
        return random.nextBoolean() ? random.nextInt() : Integer.MAX_VALUE + random.nextInt(-1, 3);
    }

    private void fillSlots(StageArray.Scatter scatter, Sizes sizes) {
        int count = (int) sizes.extent(scatter.pages()) * scatter.pageSize();
        List<Integer> slots = new ArrayList<>(IntStream.range(0, count).boxed().toList());
        Collections.shuffle(slots, random);
        Operand operand = operands.get(definition.operands().indexOf(scatter.slots()));
        for (int i = 0; i < operand.shape()[0]; i++) {
            Elements.store(operand.segment(), ElementType.I32, i, slots.get(i));
        }
    }

    /** Returns the bits of every element in and beside each operand, NaNs made one, and then clears the outputs. */
    List<long[]> takeResults() {
        List<long[]> results = new ArrayList<>();
        for (int i = 0; i < operands.size(); i++) {
            ElementType type = operands.get(i).type();
            MemorySegment all = surroundings.get(i);
            long[] bits = new long[(int) all.byteSize() / type.bytes()];
            for (int at = 0; at < bits.length; at++) {
                long raw = Elements.load(all, type, at);
                bits[at] = type.isFloat() ? Bits.of(type.scalarType(), Bits.toDouble(type.scalarType(), raw)) : raw;
            }
            results.add(bits);
            if (definition.isOutput(definition.operands().get(i))) {
                all.fill(UNWRITTEN);
            }
        }
        return results;
    }

    /** Describes the first element in which two results differ. */
    Optional<String> difference(List<long[]> expected, List<long[]> actual) {
        for (int i = 0; i < operands.size(); i++) {
            int at = Arrays.mismatch(expected.get(i), actual.get(i));
            if (at >= 0) {
                Operand operand = operands.get(i);
                long before = (operand.segment().address() - surroundings.get(i).address())
                        / operand.type().bytes();
                return Optional.of("element %d of %s is %08x, not %08x"
                        .formatted(at - before, definition.operands().get(i), actual.get(i)[at], expected.get(i)[at]));
            }
        }
        return Optional.empty();
    }
}
