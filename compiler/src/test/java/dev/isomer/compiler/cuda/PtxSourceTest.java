package dev.isomer.compiler.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.gpu.Device;
import dev.isomer.compiler.gpu.Signature;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Buffer;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.ir.Var;
import dev.isomer.compiler.lang.Op;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What small tensors do not reach: indices beyond 32 bits, and each primitive on every pair of awkward values. */
class PtxSourceTest {
    private static final Buffer OPERAND = new Buffer(1000, "y", Buffer.Scope.OPERAND, 0, Integer.BYTES);
    private static final Buffer OUT = new Buffer(1001, "y", Buffer.Scope.SLICE, -1, Integer.BYTES);
    private static final int[] AWKWARD = {
        0,
        1,
        -1,
        31,
        32,
        33,
        -32,
        0x80000000,
        0x80000001,
        0x7fffffff,
        0x7f800000,
        0xff800000,
        0x7f7fffff,
        0x00800000,
        0x3f800001,
        0xbfc00000,
        0x4f000000,
        0xcf000001
    };
    private static final long[] BOUNDS = {100, Integer.MAX_VALUE, 1L << 31, 1L << 32, 1L << 45};

    private final List<Stmt> body = new ArrayList<>(List.of(new Stmt.Slice(OUT, OPERAND, Index.ZERO)));
    private int ids = 2000;
    private int stored;

    private Value value(ScalarType type) {
        return new Value(ids++, type, false, false);
    }

    private void store(Value value) {
        body.add(new Stmt.Store(new Access(OUT, value.type().elementType(), Index.of(stored++), null), value));
    }

    private void store(Index index) {
        Value low = value(ScalarType.I32);
        body.add(new Stmt.FromIndex(low, index));
        store(low);
    }

    private static Index argument(int slot, long low, long high) {
        return Index.of(new Var(slot, "a", Var.Kind.ARGUMENT, slot, low, high));
    }

    /** Runs the statements so far on one thread, and returns what they store. */
    private int[] run(long... arguments) {
        Routine.Phase phase = new Routine.Phase(
                "y",
                new Var(ids++, "block", Var.Kind.LOCAL, -1, 0, 1),
                Index.ONE,
                Collections.nCopies(3, Index.ONE),
                0,
                List.of(),
                body);
        Routine routine = new Routine(
                "wide", arguments.length, List.of(), List.of(), Index.ZERO, Index.ZERO, Index.ZERO, List.of(phase));
        long[] scalars = LongStream.concat(
                        Arrays.stream(Signature.Extra.values()).mapToLong(_ -> 0),
                        Signature.of(phase, 1).slots().stream().mapToLong(slot -> arguments[slot]))
                .toArray();
        Device device = new PtxDevice();
        Device.Memory out = device.allocate((long) Integer.BYTES * stored);
        device.load(PtxSource.of(routine, 1), 1).launch(0, 1, new int[] {1, 1, 1}, List.of(out, out), scalars);
        int[] results = new int[stored];
        device.read(out, 0, MemorySegment.ofArray(results));
        body.subList(1, body.size()).clear();
        stored = 0;
        return results;
    }

    @ParameterizedTest
    @EnumSource(
            names = {"MOD", "POPCOUNT", "LOOKUP", "TO_DOUBLE", "TO_LONG"},
            mode = EnumSource.Mode.EXCLUDE)
    void aPrimitiveHasItsDefinedMeaning(Op op) {
        for (ScalarType type : List.of(ScalarType.I32, ScalarType.F32)) {
            if (!op.accepts(type) || (op == Op.DIV && !type.isFloat())) {
                continue;
            }
            List<Integer> expected = new ArrayList<>();
            for (int a : AWKWARD) {
                for (int b : AWKWARD) {
                    Value left = value(type);
                    Value right = value(type);
                    Value result = value(op.result(type));
                    body.add(new Stmt.Constant(left, a));
                    body.add(new Stmt.Constant(right, b));
                    body.add(new Stmt.Apply(
                            result, op, op == Op.FMA ? List.of(left, right, left) : List.of(left, right)));
                    store(result);
                    expected.add((int) op.evaluate(type, a, b, a));
                }
            }
            // The IR's casts keep a NaN's payload, and arithmetic may give any.
            IntUnaryOperator canonical = bits -> op.result(type).isFloat() || op == Op.TO_BITS
                    ? Float.floatToIntBits(Float.intBitsToFloat(bits))
                    : bits;
            assertThat(Arrays.stream(run(0)).map(canonical).toArray())
                    .isEqualTo(expected.stream().mapToInt(canonical::applyAsInt).toArray());
        }
    }

    @Test
    void indicesOfAnyWidthAndSignHaveTheirExactValues() {
        SplittableRandom random = new SplittableRandom(1);
        for (int trial = 0; trial < 1000; trial++) {
            long[] arguments = new long[3];
            Index[] given = new Index[arguments.length];
            for (int slot = 1; slot < given.length; slot++) {
                long high = BOUNDS[random.nextInt(BOUNDS.length)];
                long low = random.nextBoolean() ? 0 : -high;
                arguments[slot] = new long[] {
                            low, high, 0, Math.max(low, -1), random.nextLong(low, high), random.nextLong(low, high)
                        }
                        [random.nextInt(6)];
                given[slot] = argument(slot, low, high);
            }
            Index a = given[1];
            Index b = given[2];
            List<Index> indices = new ArrayList<>(List.of(
                    a.div(b),
                    a.mod(b),
                    a.div(7),
                    a.mod(7),
                    a.div(64),
                    a.mod(64),
                    a.div(-3),
                    a.mod(1L << 31),
                    a.min(b),
                    a.max(b),
                    a.times(4099).minus(b).plus(5),
                    a.plus(b).wrapped(),
                    a.mod(1000).times(1L << 33),
                    a.times(b.mod(1000))));
            if ((double) a.high() * (double) b.high() < 0x1p62) {
                indices.add(a.times(b));
            }
            for (Index index : indices) {
                // A name keeps the simplifier from seeing through the division below.
                Var named = new Var(ids++, "t", Var.Kind.LOCAL, -1, index.low(), index.high());
                body.add(new Stmt.Let(named, index));
                store(Index.of(named));
                store(Index.of(named).div(1L << Integer.SIZE));
            }
            int[] halves = run(arguments);
            for (int i = 0; i < indices.size(); i++) {
                assertThat(((long) halves[2 * i + 1] << Integer.SIZE) | Integer.toUnsignedLong(halves[2 * i]))
                        .as("%s of %s", indices.get(i), Arrays.toString(arguments))
                        .isEqualTo(indices.get(i).evaluate(arguments));
            }
        }
    }

    @Test
    void aKernelWithTooManyParametersIsRefused() {
        IntStream.range(1, 600).forEach(slot -> store(argument(slot, 0, 9)));
        assertThatThrownBy(() -> run(new long[600]))
                .hasMessageContaining("wide needs 607 addresses, sizes and strides in one kernel, and CUDA allows 512")
                .isInstanceOfSatisfying(
                        IsomerException.class,
                        refusal -> assertThat(refusal.reason()).isEqualTo(Reason.TOO_LONG));
    }
}
