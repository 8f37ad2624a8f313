package dev.isomer.compiler;

import static dev.isomer.compiler.ElementType.F32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.targets.Backends;
import dev.isomer.compiler.testing.Guarded;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LaunchCheckTest {
    private final Axis i = Axis.dynamic("i");
    private final Input x = Input.f32("x", i);
    private final Algorithm copy = Algorithm.of("y", List.of(i), x.at(i));
    private final Operand eight = Call.zeros(F32, 8);

    private static Launch bind(Backend target, Algorithm algorithm, Operand... operands) {
        return new CompiledKernel(algorithm, LoopSchedule.of(algorithm), target, TraceSink.none())
                .bind(List.of(operands), Map.of());
    }

    private static void assertRefused(String message, Algorithm algorithm, Operand... operands) {
        assertThatThrownBy(
                        () -> bind(Backends.best(), algorithm, operands).run(Schedule.sequential(), TraceSink.none()))
                .isInstanceOf(IsomerException.class)
                .hasFieldOrPropertyWithValue("reason", Reason.INVALID_INPUT)
                .hasMessage(message);
    }

    private static Operand eightIn(MemorySegment memory, long stride) {
        return new Operand(memory, F32, new long[] {8}, new long[] {stride});
    }

    @Test
    void anIndexThatCouldLeaveItsArrayIsRefused() {
        assertRefused(
                "y: the index add(i, 1) of x is 8 where i = 7, but its dimension 0 has the extent 8; clampedAt and atOr read past a border",
                Algorithm.of("y", List.of(i), x.at(i.add(1))),
                eight,
                Call.zeros(F32, 8));
    }

    @Test
    void aGoodCallExcusesNoLaterBadOne() {
        Axis j = Axis.dynamic("j");
        Algorithm shifted = Algorithm.of("y", List.of(j), x.at(j.add(Param.i32("by"))));
        CompiledKernel kernel =
                new CompiledKernel(shifted, LoopSchedule.of(shifted), Backends.best(), TraceSink.none());
        Operand four = Call.zeros(F32, 4);
        record Bad(Operand x, Operand y, int by, String cause) {}
        Operand overlapping = new Operand(eight.segment(), F32, new long[] {4}, new long[] {1});
        for (Bad bad : List.of(
                new Bad(eight, four, 5, "is 8 where j = 3"),
                new Bad(eight, four, -1, "is -1 where j = 0"),
                new Bad(eight, Call.zeros(F32, 5), 4, "is 8 where j = 4"),
                new Bad(Call.zeros(F32, 7), four, 4, "has the extent 7"),
                new Bad(eightIn(eight.segment().asSlice(0, 31), 1), four, 4, "its memory has 31"),
                new Bad(eightIn(Call.zeros(F32, 16).segment(), 2), four, 4, "has the strides [2]"),
                new Bad(Call.zeros(ElementType.I32, 8), four, 4, "must hold"),
                new Bad(eight, overlapping, 4, "overlaps x"))) {
            kernel.bind(List.of(eight, four), Map.of("by", 4)).run(Schedule.sequential(), TraceSink.none());
            // The second attempt shows that a refusal is not remembered as a proof.
            for (int attempt = 0; attempt < 2; attempt++) {
                assertThatThrownBy(() -> kernel.bind(List.of(bad.x(), bad.y()), Map.of("by", bad.by())))
                        .hasFieldOrPropertyWithValue("reason", Reason.INVALID_INPUT)
                        .hasMessageContaining(bad.cause());
            }
        }
    }

    @Test
    void mismatchedShapesAreBothNamed() {
        assertRefused(
                "y: y has the shape [9], but must have [8], as x has the shape [8]", copy, eight, Call.zeros(F32, 9));
    }

    @Test
    void anOutputMayOverlapNeitherAnInputNorItself() {
        MemorySegment memory = Call.zeros(F32, 15).segment();
        assertRefused("y: the output y overlaps x in memory", copy, eightIn(memory, 1), eightIn(memory.asSlice(28), 1));
        Algorithm strided = Algorithm.of("y", copy.outputs().getFirst().strided(Source.ANY_STRIDE));
        assertRefused("y: the strides [0] make elements of the output y overlap", strided, eight, eightIn(memory, 0));
    }

    @Test
    void aReadOnlyOutputIsRefused() {
        assertRefused(
                "y: the output y is read-only",
                copy,
                eight,
                eightIn(Call.zeros(F32, 8).segment().asReadOnly(), 1));
    }

    @Test
    void memoryThatIsShortIsRefused() {
        assertRefused(
                "y: x of shape [8] needs 32 bytes, but its memory has 31",
                copy,
                eightIn(Guarded.endingAtGuard(Arena.ofAuto(), 31), 1),
                eight);
    }

    @Test
    void aLaunchThatMovesToOtherMemoryIsCheckedThereAndRunsThere() {
        Launch first = bind(Backends.best(), copy, eight, Call.zeros(F32, 8));
        MemorySegment memory = Call.zeros(F32, 16).segment();
        Map<String, MemorySegment[]> bad = Map.of(
                "y: x of shape [8] needs 32 bytes, but its memory has 31",
                new MemorySegment[] {memory.asSlice(0, 31), memory.asSlice(32)},
                "y: the output y is read-only",
                new MemorySegment[] {memory, memory.asSlice(32).asReadOnly()},
                "y: the output y overlaps x in memory",
                new MemorySegment[] {memory, memory.asSlice(28)});
        bad.forEach(
                (message, moved) -> assertThatThrownBy(() -> first.at(moved)).hasMessage(message));
        memory.asSlice(0, 32).fill((byte) 7);
        first.at(new MemorySegment[] {memory, memory.asSlice(32)}).run(Schedule.sequential(), TraceSink.none());
        assertThat(memory.toArray(ValueLayout.JAVA_BYTE)).containsOnly(7);
    }

    @Test
    void anArrayThatTheCodeCannotReachIsRefused() {
        Launch launch = bind(Targets.reference(), copy, eightIn(MemorySegment.ofArray(new float[8]), 1), eight);
        assertThatThrownBy(() -> launch.run(Schedule.sequential(), TraceSink.none()))
                .hasMessage("y: x is on the Java heap, where this call cannot reach it");
    }

    @Test
    void slotsMustBeInRangeAndDistinct() {
        Algorithm scatter = Algorithm.of(
                "y", copy.outputs().getFirst().scattered(i, Input.i32("slots", i), Axis.dynamic("pages"), 4));
        Operand two = Call.zeros(F32, 2);
        Operand pages = Call.zeros(F32, 2, 4);
        assertRefused("y: slots holds 8, but y has 8 slots", scatter, two, Call.ints(0, 8), pages);
        assertRefused("y: slots holds -1, but y has 8 slots", scatter, two, Call.ints(-1, 2), pages);
        assertRefused("y: slots holds 3 twice", scatter, two, Call.ints(3, 3), pages);
    }

    @Test
    void memoryThatIsClosedAfterTheCheckIsRefusedOnEveryTarget() {
        for (Backend target : Targets.underTest()) {
            Launch launch;
            try (Arena arena = Arena.ofShared()) {
                launch = bind(target, copy, eightIn(Guarded.endingAtGuard(arena, 32), 1), eight);
            }
            assertThatThrownBy(() -> launch.run(Schedule.sequential(), TraceSink.none()))
                    .hasFieldOrPropertyWithValue("reason", Reason.CLOSED)
                    .hasMessage("y: the memory of x has been closed");
        }
    }
}
