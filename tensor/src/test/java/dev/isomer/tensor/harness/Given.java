package dev.isomer.tensor.harness;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.reference.Elements;
import dev.isomer.compiler.testing.AwkwardValues;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.random.RandomGenerator;

/** How to make one operand of a case. */
record Given(ElementType type, List<Long> shape, Placement placement, Values values) {
    private static final int[] AWKWARD_INTEGERS = {0, -1, 1, Integer.MIN_VALUE, Integer.MAX_VALUE, (1 << 24) + 1};

    interface Values {
        /** Returns the 32 bits of an element, which is awkward with the probability {@code share}. */
        int next(RandomGenerator random, double share);
    }

    static Given f32(long... shape) {
        return of(ElementType.F32, shape);
    }

    static Given of(ElementType type, long... shape) {
        Values values = type.isFloat()
                ? (random, share) -> Float.floatToIntBits(AwkwardValues.next(random, share))
                : (random, share) -> random.nextDouble() < 4 * share
                        ? AWKWARD_INTEGERS[random.nextInt(AWKWARD_INTEGERS.length)]
                        : random.nextInt(-300, 300);
        return new Given(type, Arrays.stream(shape).boxed().toList(), Placement.DENSE, values);
    }

    Given placed(Placement where) {
        return new Given(type, shape, where, values);
    }

    Given holding(Values elements) {
        return new Given(type, shape, placement, elements);
    }

    Given times(float factor) {
        return holding(
                (random, share) -> Float.floatToIntBits(factor * Float.intBitsToFloat(values.next(random, share))));
    }

    Tensor make(Arena arena, RandomGenerator random, double share, boolean endsAtGuard) {
        long[] extents = shape.stream().mapToLong(Long::longValue).toArray();
        Tensor tensor = placement.allocate(arena, type, extents, endsAtGuard);
        MemorySegment memory = tensor.segment();
        for (long offset : Placement.offsets(tensor)) {
            Elements.store(memory, type, offset, values.next(random, share));
        }
        return Tensor.wrap(memory.asReadOnly(), type, extents, tensor.strides());
    }

    @Override
    public String toString() {
        return type + shape.toString() + (placement == Placement.DENSE ? "" : " " + placement);
    }
}
