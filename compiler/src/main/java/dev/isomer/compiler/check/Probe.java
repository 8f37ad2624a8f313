package dev.isomer.compiler.check;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.reference.Elements;
import dev.isomer.compiler.reference.ReferenceBackend;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One kernel of the self-check, with the values of its inputs. All its extents are constants.
 *
 * @param subject what it covers, in words
 * @param values the bits of an input's element, from the input's name and the element's index
 */
record Probe(String subject, Algorithm algorithm, Values values) {
    interface Values {
        long bits(String input, int index);
    }

    /** Runs it, and returns the first output element that is not the interpreter's. */
    Optional<String> difference(Backend backend, LoopSchedule loops) {
        List<Operand> expected = run(new ReferenceBackend(), LoopSchedule.of(algorithm));
        List<Operand> actual = run(backend, loops);
        List<Array> arrays = ((Definition) algorithm).operands();
        for (int output = algorithm.inputs().size(); output < arrays.size(); output++) {
            ElementType type = arrays.get(output).type();
            for (long i = 0; i < expected.get(output).span() / type.bytes(); i++) {
                long right = element(expected.get(output), i);
                long given = element(actual.get(output), i);
                if (right != given) {
                    return Optional.of("%s: %s[%d] is 0x%x, and should be 0x%x"
                            .formatted(subject, arrays.get(output).name(), i, given, right));
                }
            }
        }
        return Optional.empty();
    }

    /** Returns an element's bits, with the same ones for every NaN. */
    private static long element(Operand operand, long index) {
        long bits = Elements.load(operand.segment(), operand.type(), index);
        return switch (operand.type().scalarType()) {
            case F32 -> Integer.toUnsignedLong(Float.floatToIntBits(Float.intBitsToFloat((int) bits)));
            case F64 -> Double.doubleToLongBits(Double.longBitsToDouble(bits));
            case I32 -> Integer.toUnsignedLong((int) bits);
            case I64 -> bits;
        };
    }

    private List<Operand> run(Backend backend, LoopSchedule loops) {
        List<Operand> operands = new ArrayList<>();
        for (Array array : ((Definition) algorithm).operands()) {
            Operand operand = zeros(array);
            for (int i = 0;
                    array instanceof Input && i < operand.span() / array.type().bytes();
                    i++) {
                Elements.store(operand.segment(), array.type(), i, values.bits(array.name(), i));
            }
            operands.add(operand);
        }
        new CompiledKernel(algorithm, loops, backend, TraceSink.none())
                .bind(operands, Map.of())
                .run(Schedule.sequential(), TraceSink.none());
        return operands;
    }

    private static Operand zeros(Array array) {
        long[] shape = array.shape().stream().mapToLong(AxisNode::knownExtent).toArray();
        long[] strides = new long[shape.length];
        long elements = 1;
        for (int d = shape.length - 1; d >= 0; d--) {
            strides[d] = elements;
            elements *= shape[d];
        }
        return new Operand(
                Arena.ofAuto().allocate(elements * array.type().bytes(), Long.BYTES), array.type(), shape, strides);
    }
}
