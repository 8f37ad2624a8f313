package dev.isomer.tensor.memory;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.lang.Bits;
import dev.isomer.compiler.reference.Elements;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.lang.foreign.MemorySegment;
import java.util.function.LongConsumer;

/** Moves elements between Java and a tensor, on the caller's thread. It computes nothing. */
public final class Contents {
    private interface Run {
        /** Is given the first elements of a row in two views. */
        void accept(long first, long second);
    }

    private Contents() {}

    /** Visits each row, in row-major order, of two views of one shape. A scalar is one row. */
    private static void rows(View a, View b, Run run) {
        if (a.size() == 0) {
            return;
        }
        try {
            rows(a, b, 0, 0, 0, run);
        } catch (IllegalStateException closed) {
            throw new IsomerException(Reason.CLOSED, "the memory of " + a + " has been closed", closed);
        } catch (InternalError fault) {
            throw new IsomerException(
                    Reason.IO, "the file that holds " + a + " could not be read or written: it may have shrunk", fault);
        } catch (WrongThreadException confined) {
            throw new IsomerException(Reason.INVALID_INPUT, a + " is confined to another thread", confined);
        }
    }

    private static void rows(View a, View b, int depth, long first, long second, Run run) {
        if (depth >= a.rank() - 1) {
            run.accept(first, second);
            return;
        }
        for (long i = 0; i < a.shape(depth); i++) {
            rows(
                    a,
                    b,
                    depth + 1,
                    first + i * a.step(depth).value(),
                    second + i * b.step(depth).value(),
                    run);
        }
    }

    private static View flat(View view) {
        return view.restrided(new Size[] {view.count()}, Shapes.of(1));
    }

    /** Copies between views of one shape and type. */
    public static void copy(View source, View target) {
        boolean dense = source.dense() && target.dense();
        View from = dense ? flat(source) : source;
        View to = dense ? flat(target) : target;
        MemorySegment in = from.segment();
        MemorySegment out = to.segment();
        int size = from.type().bytes();
        long length = from.shape(-1);
        long fromStep = from.step(-1).value();
        long toStep = to.step(-1).value();
        long piece = fromStep == 1 && toStep == 1 ? length : 1;
        rows(from, to, (first, second) -> {
            for (long i = 0; i < length; i += piece) {
                MemorySegment.copy(in, (first + i * fromStep) * size, out, (second + i * toStep) * size, piece * size);
            }
        });
    }

    /** Tells a sink of a copy that began at {@code start}. */
    public static void report(TraceSink sink, String operand, long bytes, String reason, long start) {
        if (sink.enabled()) {
            long nanos = System.nanoTime() - start;
            sink.accept(new TraceEvent.Copy(operand, bytes, reason, start, nanos, TraceEvent.currentWorker()));
        }
    }

    /** Gives the bits of each widened element, in row-major order. */
    public static void forEach(View source, LongConsumer each) {
        visitor(source, each).run();
    }

    /** Returns what does so each time that it is run, allocating nothing. */
    public static Runnable visitor(View source, LongConsumer each) {
        View view = source.dense() ? flat(source) : source;
        MemorySegment memory = view.segment();
        long length = view.shape(-1);
        long stride = view.step(-1).value();
        Run row = (first, _) -> {
            for (long i = 0; i < length; i++) {
                each.accept(Elements.load(memory, view.type(), first + i * stride));
            }
        };
        return () -> rows(view, view, row);
    }

    private static int arrayLength(View view, ScalarType wanted) {
        boolean floats = wanted.isFloat();
        if (view.type().isFloat() != floats) {
            throw View.invalid(view + " does not hold " + (floats ? "floats" : "integers"));
        } else if (view.type().scalarType().bits() > wanted.bits()) {
            throw View.invalid(view + " has 64 bits an element: read it with toDoubleArray()");
        } else if (view.size() > Integer.MAX_VALUE - 8) {
            throw new IsomerException(
                    Reason.TOO_LONG, view + " does not fit in a Java array: read a slice, or its segment");
        }
        return (int) view.size();
    }

    static float[] floats(View view) {
        float[] values = new float[arrayLength(view, ScalarType.F32)];
        if (view.type() == ElementType.F32) {
            copy(view, Views.dense(new TensorBuffer(MemorySegment.ofArray(values)), view.signature()));
        } else {
            int[] next = {0};
            forEach(view, bits -> values[next[0]++] = Float.intBitsToFloat((int) bits));
        }
        return values;
    }

    static int[] ints(View view) {
        int[] values = new int[arrayLength(view, ScalarType.I64)];
        int[] next = {0};
        forEach(view, bits -> {
            if (bits != (int) bits) {
                throw View.invalid(view + " holds " + bits + ", which an int cannot: read it with toLongArray()");
            }
            values[next[0]++] = (int) bits;
        });
        return values;
    }

    static double[] doubles(View view) {
        double[] values = new double[arrayLength(view, ScalarType.F64)];
        if (view.type() == ElementType.F64) {
            copy(view, Views.dense(new TensorBuffer(MemorySegment.ofArray(values)), view.signature()));
        } else {
            int[] next = {0};
            forEach(view, bits -> values[next[0]++] = Bits.toDouble(ScalarType.F32, bits));
        }
        return values;
    }

    static long[] longs(View view) {
        long[] values = new long[arrayLength(view, ScalarType.I64)];
        int[] next = {0};
        forEach(view, bits -> values[next[0]++] = bits);
        return values;
    }

    static String digest(View view) {
        Digest digest = new Digest();
        ScalarType type = view.type().scalarType();
        forEach(view, bits -> digest.add(type, bits));
        return digest.finish();
    }
}
