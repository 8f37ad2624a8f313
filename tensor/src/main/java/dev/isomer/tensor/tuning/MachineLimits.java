package dev.isomer.tensor.tuning;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Param;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.exec.MemoryPool;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.memory.View;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** What the machine can do at best, measured with compiled kernels. Noise only lowers a limit, so the best try counts. */
public final class MachineLimits {
    private static final int ROWS = 6;
    private static final int FMA_STEPS = 1 << 18;

    /** Well past any last-level cache that a few cores can use. */
    private static final long READ_BYTES = 512L << 20;

    private static final long STREAM_BYTES = 1L << 20;
    private static final int PREFETCH_BYTES = 2048;

    private final Session session;
    private final int lanes;

    public MachineLimits(Context context) {
        if (context.target().name().equals("reference")) {
            throw View.invalid("a machine is measured with compiled code, and the reference target is an interpreter.");
        }
        session = (Session) context;
        lanes = session.target().lanes();
    }

    /** Times a register tile of independent chains of multiply-adds, which touch no memory. */
    public double fmaGflops() {
        int blocks = 8 * session.workers();
        int columns = lanes * Math.clamp((session.target().registers() - 2) / ROWS, 1, 4);
        Axis block = Axis.of("block", blocks);
        Axis row = Axis.of("row", ROWS);
        Axis column = Axis.of("column", columns);
        Expr start = Input.f32("x", block, row, column).at(block, row, column);
        Param a = Param.f32("a");
        Param b = Param.f32("b");
        Expr chain = Range.of(Axis.of("step", FMA_STEPS)).fold(start, sum -> Expr.fma(a, b, sum));
        Algorithm algorithm = Algorithm.of("y", List.of(block, row, column), chain);
        LoopSchedule loops =
                LoopSchedule.of(algorithm).parallel("block").unroll("row", ROWS).vectorize("column", lanes);

        Map<String, Tensor> tensors = Map.of(
                "x", Tensor.zeros(ElementType.F32, blocks, ROWS, columns),
                "y", Tensor.zeros(ElementType.F32, blocks, ROWS, columns));
        double seconds = best(session.compile(algorithm, loops), tensors, Map.of("a", 1f, "b", 1f), 500);
        return 2.0 * blocks * ROWS * columns * FMA_STEPS / seconds / 1e9;
    }

    /** Times a register tile of dots of 4-bit codes and bytes, which are in the first-level cache. A product counts as two. */
    public double byteGops() {
        int blocks = 8 * session.workers();
        int passes = 1 << 10;
        Axis block = Axis.of("block", blocks);
        Axis row = Axis.of("row", ROWS);
        Axis column = Axis.of("column", 2L * lanes);
        Axis step = Axis.of("step", 16);
        Axis word = Axis.of("word", 8);
        Stage w = Stage.of(
                "codes",
                List.of(step, word, column),
                Input.i32("w", step, word, column).at(step, word, column).and(0x0f0f0f0f));
        Input x = Input.i32("x", row, step, word);
        List<Expr> words = IntStream.range(0, 8).mapToObj(Expr::of).toList();
        Expr dot = Expr.dotBytes(
                words.stream().map(i -> w.at(step, i, column)).toList(),
                words.stream().map(i -> x.at(row, step, i)).toList(),
                Expr.of(1));
        Expr total = Range.of(Axis.of("pass", passes))
                .fold(block, before -> Range.of(step).fold(before, sum -> sum.add(dot)));
        Algorithm algorithm = Algorithm.of("y", List.of(block, row, column), total);
        LoopSchedule loops =
                LoopSchedule.of(algorithm).parallel("block").unroll("row", ROWS).vectorize("column", lanes);
        Map<String, Tensor> tensors = Map.of(
                "w",
                Tensor.zeros(ElementType.I32, 16, 8, 2L * lanes),
                "x",
                Tensor.zeros(ElementType.I32, ROWS, 16, 8),
                "y",
                Tensor.zeros(ElementType.I32, blocks, ROWS, 2L * lanes));
        return 2.0
                * blocks
                * ROWS
                * 2
                * lanes
                * passes
                * 16
                * 32
                / best(session.compile(algorithm, loops), tensors, Map.of(), 300)
                / 1e9;
    }

    /** Times sums over a large array. CPUs differ in how many streams, and whether a prefetch, gets the most. */
    public double readGbPerSecond() {
        try (MemoryPool.Slab slab = session.allocate("the array that is read", READ_BYTES)) {
            // Pages that were never written would all be the one page of zeros.
            slab.memory().fill((byte) 0x3c);
            double seconds = Double.POSITIVE_INFINITY;
            for (int streams : new int[] {1, 4}) {
                for (boolean prefetch : new boolean[] {false, true}) {
                    seconds = Math.min(seconds, readSeconds(slab.memory(), STREAM_BYTES, streams, 1, prefetch));
                }
            }
            return READ_BYTES / seconds / 1e9;
        }
    }

    /** Returns the bytes a second that one worker reads, while each goes over so many bytes of its own again and again. */
    double cacheRate(double bytes) {
        long own = Math.max(1, (long) bytes >> 12) << 12;
        int passes = (int) Math.max(1, (256L << 20) / own);
        try (MemoryPool.Slab slab = session.allocate("the array that is read", own * session.workers())) {
            slab.memory().fill((byte) 0x3c);
            return (double) own * passes / readSeconds(slab.memory(), own, 1, passes, false);
        }
    }

    private double readSeconds(MemorySegment memory, long streamBytes, int streams, int passes, boolean prefetch) {
        int columns = lanes * (streams == 1 ? 8 : 2);
        long blocks = memory.byteSize() / streamBytes / streams;
        long steps = streamBytes / Float.BYTES / columns;
        Axis block = Axis.of("block", blocks);
        Axis stream = Axis.of("stream", streams);
        Axis step = Axis.of("step", steps);
        Axis column = Axis.of("column", columns);
        Expr term = Input.f32("x", block, stream, step, column).at(block, stream, step, column);
        Expr total = Range.of(Axis.of("pass", passes))
                .fold(Expr.of(0f), before -> Range.of(step).fold(before, sum -> sum.add(term)));
        Algorithm algorithm = Algorithm.of("y", List.of(block, stream, column), total);
        LoopSchedule loops = LoopSchedule.of(algorithm)
                .parallel("block")
                .unroll("stream", streams)
                .vectorize("column", lanes);
        if (prefetch) {
            loops = loops.prefetch("x", "step", PREFETCH_BYTES / Float.BYTES / columns);
        }
        Map<String, Tensor> tensors = Map.of(
                "x", Tensor.wrap(memory, ElementType.F32, blocks, streams, steps, columns),
                "y", Tensor.zeros(ElementType.F32, blocks, streams, columns));
        return best(session.compile(algorithm, loops), tensors, Map.of(), 150);
    }

    private double best(Kernel kernel, Map<String, Tensor> tensors, Map<String, Float> params, int millis) {
        long best = Long.MAX_VALUE;
        long end = System.nanoTime() + millis * 1_000_000L;
        for (int tries = 0; tries < 3 || System.nanoTime() - end < 0; tries++) {
            long start = System.nanoTime();
            session.run(kernel, tensors, params);
            best = Math.min(best, System.nanoTime() - start);
        }
        return Math.max(1, best) / 1e9;
    }
}
