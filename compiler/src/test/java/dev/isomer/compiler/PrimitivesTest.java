package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.cuda.InterpretedCuda;
import dev.isomer.compiler.cuda.Ptxas;
import dev.isomer.compiler.lang.Bits;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Nodes;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.opencl.OpenClBackend;
import dev.isomer.compiler.reference.Elements;
import dev.isomer.compiler.testing.AwkwardValues;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Every primitive on every type, at the values where instruction sets disagree. {@code -Dprimitives.count} sets how many. */
class PrimitivesTest {
    private static final int COUNT = Integer.getInteger("primitives.count", 4099);
    private static final Axis I = Axis.dynamic("i");

    /** Returns an algorithm with an output for each primitive and comparison that takes the type. */
    private static Algorithm everyPrimitive(ScalarType type) {
        List<Expr> in = Stream.of("a", "b", "c")
                .map(name -> Input.of(name, type.elementType(), List.of(I)).at(I))
                .toList();
        List<Stage> outputs = new ArrayList<>();
        for (Op op : Op.values()) {
            if (op.accepts(type) && op != Op.LOOKUP) {
                outputs.add(Stage.of(
                        op.name(),
                        List.of(I),
                        Nodes.apply(op, in.subList(0, op.arity()).toArray(new Expr[0]))));
            }
        }
        for (Comparison test : Comparison.values()) {
            Expr holds = Nodes.compare(test, in.get(0), in.get(1));
            outputs.add(Stage.of(test.name(), List.of(I), Expr.select(holds, I, -1)));
            outputs.add(Stage.of(test + "_wide", List.of(I), Expr.select(holds, I.toDouble(), -1)));
        }
        if (type == ScalarType.I32) {
            List<Expr> uniform = List.of(
                    I.extent().mul(0x9e3779b1), Expr.of(0x80fe7f01), I.extent().neg(), Expr.of(0x12345678));
            outputs.add(Stage.of("one_table", List.of(I), Expr.lookUpBytes(uniform, in.get(0))));
            outputs.add(Stage.of(
                    "own_table", List.of(I), Expr.lookUpBytes(List.of(in.get(1), in.get(2), I, in.get(0)), in.get(0))));
        }
        return Algorithm.of("primitives", outputs.toArray(new Stage[0]));
    }

    private static long awkward(ScalarType type, SplittableRandom random) {
        return switch (type) {
            case F32, F64 ->
                Bits.of(
                        type,
                        random.nextBoolean()
                                ? AwkwardValues.nextDouble(random, 0.8)
                                : (double) AwkwardValues.nextLong(random) / 2);
            case I32, I64 -> Bits.ofInteger(type, AwkwardValues.nextLong(random));
        };
    }

    private static List<long[]> run(Algorithm algorithm, LoopSchedule loops, Backend target) {
        SplittableRandom random = new SplittableRandom(1);
        List<Operand> operands = new ArrayList<>();
        for (Input input : algorithm.inputs()) {
            operands.add(Call.zeros(input.type(), COUNT));
            for (int i = 0; i < COUNT; i++) {
                Elements.store(
                        operands.getLast().segment(),
                        input.type(),
                        i,
                        awkward(input.type().scalarType(), random));
            }
        }
        algorithm.outputs().forEach(output -> operands.add(Call.zeros(output.type(), COUNT)));
        new CompiledKernel(algorithm, loops, target, TraceSink.none())
                .bind(operands, Map.of())
                .run(Schedule.sequential(), TraceSink.none());
        return operands.stream()
                .skip(algorithm.inputs().size())
                .map(PrimitivesTest::bits)
                .toList();
    }

    private static long[] bits(Operand output) {
        ScalarType type = output.type().scalarType();
        return LongStream.range(0, COUNT)
                .map(i -> Elements.load(output.segment(), output.type(), i))
                .map(bits -> type.isFloat() ? Bits.of(type, Bits.toDouble(type, bits)) : bits)
                .toArray();
    }

    private static void assertInterpretersBits(ScalarType type, boolean vectorized, List<Backend> targets) {
        Algorithm algorithm = everyPrimitive(type);
        LoopSchedule loops = LoopSchedule.of(algorithm);
        for (Stage output : vectorized ? algorithm.outputs() : List.<Stage>of()) {
            String axis = output.equals(algorithm.outputs().getLast()) ? "i" : output.name() + ".i";
            loops = loops.tile(axis, 16).vectorize(axis + "_lane", 16);
        }
        List<long[]> expected = run(algorithm, loops, Targets.reference());
        for (Backend target : targets) {
            List<long[]> actual = run(algorithm, loops, target);
            assertThat(IntStream.range(0, expected.size())
                            .filter(i -> !Arrays.equals(actual.get(i), expected.get(i)))
                            .mapToObj(algorithm.outputs()::get))
                    .as("what differs on %s", target)
                    .isEmpty();
        }
    }

    @ParameterizedTest
    @EnumSource
    void aCpuGivesTheInterpretersBitsInScalarsAndInVectors(ScalarType type) {
        assertInterpretersBits(type, false, Targets.underTest());
        assertInterpretersBits(type, true, Targets.underTest());
    }

    @ParameterizedTest
    @EnumSource
    void aTransposeKeepsEveryBit(ScalarType type) {
        Axis row = Axis.of("row", 35);
        Axis column = Axis.of("column", 8);
        Operand given = Call.zeros(type.elementType(), 35, 8);
        SplittableRandom random = new SplittableRandom(1);
        for (int i = 0; i < 35 * 8; i++) {
            Elements.store(given.segment(), given.type(), i, awkward(type, random));
        }
        Expr element = Input.of("x", given.type(), List.of(row, column)).at(row, column);
        Call call = new Call(Algorithm.of("y", List.of(column, row), element), List.of(given), 8, 35);
        call.assertSameBits(call.loops()
                .tile("row", 16)
                .reorder("row_tile", "column", "row_lane")
                .unroll("column", 4)
                .vectorize("row_lane", 16));
    }

    @ParameterizedTest
    @EnumSource
    void ptxGivesTheInterpretersBits(ScalarType type) {
        assertInterpretersBits(type, false, List.of(new InterpretedCuda()));
    }

    @ParameterizedTest
    @EnumSource
    void openClGivesTheInterpretersBits(ScalarType type) {
        assumeTrue(
                OpenClBackend.INSTANCE.unavailable().isEmpty(),
                () -> OpenClBackend.INSTANCE.unavailable().orElseThrow());
        assertInterpretersBits(type, false, List.of(OpenClBackend.INSTANCE));
    }

    @Test
    void ptxasAssemblesThem(@TempDir Path folder) throws IOException {
        InterpretedCuda cuda = new InterpretedCuda();
        for (ScalarType type : ScalarType.values()) {
            Algorithm algorithm = everyPrimitive(type);
            assertThat(new CompiledKernel(algorithm, LoopSchedule.of(algorithm), cuda, TraceSink.none()).code())
                    .isNotEmpty();
        }
        Ptxas.assertAssembles(cuda.modules(), folder, "-arch=sm_61", "-O0");
    }
}
