package dev.isomer.bench.kernels;

import dev.isomer.compiler.Target;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;

/** Isomer's and Java's side of {@code bench/run kernels}. {@code bench/kernels/command} gives its arguments. */
public final class KernelBench {
    private static final long WARM_UP_NANOS = 1_500_000_000;
    private static final long MEASURED_NANOS = 1_500_000_000;

    private KernelBench() {}

    /** Returns the kernels by name, at their full sizes or at ones that only check them. */
    static Map<String, Supplier<KernelCase>> cases(boolean full) {
        Supplier<Image> image = () -> full ? Image.noise(1024, 1536) : Image.noise(37, 53);
        Map<String, Supplier<KernelCase>> cases = new LinkedHashMap<>();
        cases.put("unsharp-mask", () -> new Stencils(image.get()).unsharpMask());
        cases.put("harris", () -> Harris.of(image.get()));
        cases.put("pyramid", () -> Pyramid.of(image.get()));
        cases.put("bilateral-grid", () -> BilateralGrid.of(image.get()));
        cases.put("equalisation", () -> new Levels(image.get()).equalised());
        cases.put("summed-area", () -> new Levels(image.get()).summedArea());
        cases.put("box-clamped", () -> new Stencils(image.get()).clampedBox());
        cases.put("box-periodic", () -> new Stencils(image.get()).periodicBox());
        cases.put("stencils", () -> new Stencils(image.get()).chainedStencils());
        cases.put("max", () -> new Searches().max(full ? 1 << 22 : 1000));
        cases.put("argmax", () -> new Searches().argmax(full ? 1 << 22 : 1000));
        cases.put("top-10", () -> new Searches().topTen(full ? 64 : 3, full ? 50_000 : 100));
        cases.put("sort", () -> new Searches().sorted(full ? 100_000 : 100));
        cases.put("search-f32", () -> new Searches().floatSearch(full ? 50_000 : 500));
        cases.put("search-int8", () -> new Searches().byteSearch(full ? 50_000 : 500));
        cases.put("k-means", () -> new Searches().kMeans(full ? 10_000 : 100, full ? 32 : 5));
        cases.put("doubling-sum", () -> Numerics.doublingSum(full ? 20 : 8));
        cases.put("csr", () -> Numerics.sparseProduct(full ? 100_000 : 100));
        cases.put("heat-f64", () -> Heat.of(full ? 1024 : 21));
        cases.put("n-body", () -> Numerics.nBody(full ? 2048 : 50));
        cases.put("convolution", () -> Numerics.convolution(full ? 64 : 3, full ? 56 : 9));
        cases.put("fft", () -> Radix2Fft.of(full ? 256 : 3, full ? 10 : 5));
        cases.put("iir", () -> new Recurrences(full ? 100_000 : 50).filter(full ? 16 : 3));
        cases.put("lstm", () -> new Recurrences(full ? 200 : 5).lstm(full ? 256 : 9));
        cases.put(
                "linear-attention",
                () -> new Recurrences(full ? 256 : 5).linearAttention(full ? 8 : 2, full ? 128 : 9));
        return cases;
    }

    public static void main(String[] args) {
        if (args.length == 0) {
            cases(true).keySet().forEach(System.out::println);
            return;
        }
        KernelCase chosen = Objects.requireNonNull(cases(true).get(args[0]), "there is no such kernel")
                .get();
        try (Schedule.Dedicated pool = Schedule.dedicated(Integer.parseInt(args[1]));
                Context context = Context.builder()
                        .schedule(pool)
                        .target(args.length > 2 ? Target.named(args[2]) : Target.best())
                        .build()) {
            Runnable isomer = chosen.checkedCall(context);
            inTurns(WARM_UP_NANOS, isomer, chosen.plain());
            double[] millis = inTurns(MEASURED_NANOS, isomer, chosen.plain());
            double squares = Arrays.stream(KernelCase.values(chosen.expected()))
                    .map(value -> value * value)
                    .sum();
            System.out.println(
                    "{\"median_ms\": " + millis[0] + ", \"java_ms\": " + millis[1] + ", \"squares\": " + squares + "}");
        }
    }

    /** Returns each side's median time. A side runs three times a turn, and its first run refills the caches. */
    private static double[] inTurns(long nanos, Runnable... sides) {
        DoubleStream.Builder[] times = new DoubleStream.Builder[sides.length];
        Arrays.setAll(times, _ -> DoubleStream.builder());
        long end = System.nanoTime() + nanos;
        do {
            for (int side = 0; side < sides.length; side++) {
                sides[side].run();
                for (int run = 0; run < 2; run++) {
                    long start = System.nanoTime();
                    sides[side].run();
                    times[side].add((System.nanoTime() - start) / 1e6);
                }
            }
        } while (System.nanoTime() < end);
        return Arrays.stream(times)
                .map(side -> side.build().sorted().toArray())
                .mapToDouble(sorted -> sorted[sorted.length / 2])
                .toArray();
    }
}
