package dev.isomer.examples;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Target;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Tensor;
import java.time.Duration;
import java.util.Map;

/** Isomer's side of {@code bench/run blur}, which passes {@code WIDTH HEIGHT THREADS [TARGET]} and reads JSON. */
final class BlurBench {
    /** The peer takes as long. A new process needs more than a second to reach its steady speed. */
    private static final Duration PATIENCE = Duration.ofSeconds(2);

    private BlurBench() {}

    public static void main(String[] args) {
        if (args.length < 3) {
            System.err.println("BlurBench takes WIDTH HEIGHT THREADS [TARGET]. It is run by bench/run blur.");
            System.exit(2);
        }
        Target target = args.length > 3 ? Target.named(args[3]) : Target.best();
        try (Schedule.Dedicated pool = Schedule.dedicated(Integer.parseInt(args[2]));
                Context context =
                        Context.builder().schedule(pool).target(target).build()) {
            run(new Report(System.out, PATIENCE), context, Integer.parseInt(args[0]), Integer.parseInt(args[1]));
        }
    }

    /** The peer makes the same image, and the sum of squares shows that it blurred it in the same way. */
    static void run(Report report, Context context, int width, int height) {
        float[] pixels = new float[(height + 2) * (width + 2)];
        for (int i = 0; i < pixels.length; i++) {
            pixels[i] = (i * 0x9e3779b1) >>> 20;
        }
        Tensor blurred = Tensor.zeros(ElementType.F32, height, width);
        Map<String, Tensor> tensors = Map.of("image", Tensor.copyOf(pixels, height + 2, width + 2), "blurred", blurred);
        Kernel kernel = Blur.compile(context);
        double millis = report.time(() -> context.run(kernel, tensors));
        double squares = 0;
        for (float pixel : blurred.toFloatArray()) {
            squares += (double) pixel * pixel;
        }
        report.line("{\"median_ms\": " + millis + ", \"squares\": " + squares + "}");
    }
}
