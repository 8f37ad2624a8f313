package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.reference.Elements;
import dev.isomer.compiler.testing.AwkwardValues;
import dev.isomer.compiler.testing.Guarded;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A call of an algorithm with one output, on dense operands that end at guard pages. */
final class Call {
    private final Algorithm algorithm;
    private final List<Operand> inputs;
    private final long[] outputShape;

    Call(Algorithm algorithm, List<Operand> inputs, long... outputShape) {
        this.algorithm = algorithm;
        this.inputs = inputs;
        this.outputShape = outputShape;
    }

    LoopSchedule loops() {
        return LoopSchedule.of(algorithm);
    }

    static Operand zeros(ElementType type, long... shape) {
        long[] strides = new long[shape.length];
        long size = 1;
        for (int d = shape.length - 1; d >= 0; d--) {
            strides[d] = size;
            size *= shape[d];
        }
        return new Operand(Guarded.endingAtGuard(Arena.ofAuto(), size * type.bytes()), type, shape, strides);
    }

    static Operand floats(float[] values, long... shape) {
        Operand operand = zeros(ElementType.F32, shape);
        operand.segment().copyFrom(MemorySegment.ofArray(values));
        return operand;
    }

    static Operand ints(int... values) {
        Operand operand = zeros(ElementType.I32, values.length);
        operand.segment().copyFrom(MemorySegment.ofArray(values));
        return operand;
    }

    static Operand random(long seed, ElementType type, long... shape) {
        Operand operand = zeros(type, shape);
        float[] values = AwkwardValues.floats(seed, (int) (operand.segment().byteSize() / type.bytes()), 0);
        for (int i = 0; i < values.length; i++) {
            Elements.store(operand.segment(), type, i, Float.floatToIntBits(values[i]));
        }
        return operand;
    }

    MemorySegment run(LoopSchedule loops, Backend target) {
        List<Operand> operands = new ArrayList<>(inputs);
        operands.add(zeros(algorithm.outputs().getFirst().type(), outputShape));
        new CompiledKernel(algorithm, loops, target, TraceSink.none())
                .bind(operands, Map.of())
                .run(Schedule.hardware(), TraceSink.none());
        return operands.getLast().segment();
    }

    MemorySegment interpreted() {
        return run(loops(), Targets.reference());
    }

    void assertSameBits(LoopSchedule loops, List<Backend> targets) {
        int[] expected = interpretedInts();
        for (Backend target : targets) {
            assertThat(run(loops, target).toArray(ValueLayout.JAVA_INT_UNALIGNED))
                    .as(target.name())
                    .isEqualTo(expected);
        }
    }

    /** Holds the schedule with no steps, and each target's plan for these extents, to the interpreter. */
    void assertSameBitsWhenPlanned(Map<String, Integer> extents) {
        assertSameBits(loops());
        for (Backend target : Targets.underTest()) {
            assertSameBits(
                    Planner.of(target).withWorkers(2).plan(algorithm, extents).loops(), List.of(target));
        }
    }

    int[] interpretedInts() {
        return interpreted().toArray(ValueLayout.JAVA_INT_UNALIGNED);
    }

    float[] interpretedFloats() {
        return interpreted().toArray(ValueLayout.JAVA_FLOAT_UNALIGNED);
    }

    void assertSameBits(LoopSchedule loops) {
        assertSameBits(loops, Targets.underTest());
    }
}
