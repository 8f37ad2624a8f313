package dev.isomer.examples;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.ScheduleSnapshot;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;

/** One matrix product, from three plain loops to near the machine's peak. No step changes the digest. */
final class Matmul {
    private Matmul() {}

    public static void main(String[] args) throws IOException {
        Path file = Files.createTempFile("matmul", ".json");
        try (Context context = Context.create()) {
            run(Report.console(), context, Noise.of(1, 768, 768), Noise.of(2, 768, 768), file);
        } finally {
            Files.delete(file);
        }
    }

    static Algorithm algorithm(long rows, long columns, long depth) {
        Axis m = Axis.of("m", rows), n = Axis.of("n", columns), k = Axis.of("k", depth);
        Input a = Input.f32("a", m, k), b = Input.f32("b", k, n);
        return Algorithm.of("c", List.of(m, n), Reductions.dot(k, a.at(m, k), b.at(k, n)));
    }

    /** Each schedule adds one idea to the one before. A register tile has {@code width} columns. */
    static Map<String, LoopSchedule> steps(Algorithm matmul, int lanes, int width) {
        LoopSchedule naive = LoopSchedule.of(matmul);
        // Each lane owns one output, and adds its terms in the algorithm's order.
        LoopSchedule vectors = naive.tile("n", 64).tile("n_lane", width).vectorize("n_lane_lane", lanes);
        // Six rows share each load of b, and their sums do not wait for each other.
        LoopSchedule registers = vectors.unroll("m", 6).unroll("k", 4);
        // One panel of b serves every row before the next is touched.
        LoopSchedule panels = registers.reorder("n_tile", "m");
        // Copied to contiguous memory, the panel stays in the cache.
        LoopSchedule packed =
                panels.pack("b", "n_lane_tile", "k", "n_lane_lane").computeAt("b_packed", "n_tile");
        LoopSchedule parallel = packed.parallel("n_tile");

        Map<String, LoopSchedule> steps = new LinkedHashMap<>();
        steps.put("naive", naive);
        steps.put("vectors", vectors);
        steps.put("register tile", registers);
        steps.put("panels", panels);
        steps.put("packed", packed);
        steps.put("parallel", parallel);
        return steps;
    }

    /** Returns the product under each step, then from the snapshot saved in {@code file}, then from the library. */
    static List<Tensor> run(Report report, Context context, Tensor a, Tensor b, Path file) throws IOException {
        Algorithm matmul = algorithm(a.shape(0), b.shape(1), b.shape(0));
        // Six rows of accumulators take 24 of AVX-512's 32 registers, or 12 of AVX2's 16.
        boolean wide = context.target().name().equals("avx512");
        Map<String, Kernel> kernels = new LinkedHashMap<>();
        steps(matmul, wide ? 16 : 8, wide ? 64 : 16)
                .forEach((name, loops) -> kernels.put(name, context.compile(matmul, loops)));

        Kernel best = List.copyOf(kernels.values()).getLast();
        Files.writeString(file, best.snapshot().toJson());
        Kernel again = context.compile(matmul, ScheduleSnapshot.read(file).applyTo(matmul));
        kernels.put("from its snapshot", again);

        List<Tensor> products = new ArrayList<>();
        kernels.forEach((name, kernel) ->
                products.add(measure(report, name, a, b, c -> context.run(kernel, Map.of("a", a, "b", b, "c", c)))));
        products.add(measure(
                report, "the library's matmul", a, b, c -> context.into(c).matmul(a, b)));
        report.line("The snapshot compiles to the same code: " + Arrays.equals(best.code(), again.code()));
        report.line(again.loops());
        return products;
    }

    private static Tensor measure(Report report, String name, Tensor a, Tensor b, Consumer<Tensor> multiplyInto) {
        Tensor c = Tensor.zeros(ElementType.F32, a.shape(0), b.shape(1));
        double millis = report.time(() -> multiplyInto.accept(c));
        double gflops = 2e-6 * c.size() * a.shape(1) / millis;
        report.row(name, millis, String.format(Locale.ROOT, "%6.1f GFLOP/s  %.16s", gflops, c.digest()));
        return c;
    }
}
