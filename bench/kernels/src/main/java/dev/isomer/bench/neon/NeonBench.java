package dev.isomer.bench.neon;

import dev.isomer.bench.neon.ModelledCore.Modelled;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.system.ArmFeature;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.WeightFormat;
import dev.isomer.tensor.Weights;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;

/**
 * Prints what llvm-mca makes of real ops under the planner's own plans, with every operand in the first-level cache. An argument is a
 * pattern for the cases to model, and {@code -Dlisting=true} prints their code.
 */
public final class NeonBench {
    private static final int ROWS = 512;
    private static final int SIDE = 2048;
    private static final double GIGAHERTZ = 2.5;

    /** A case prepares its operands, and gives the call to model. */
    private record NeonCase(
            String name, Function<Context, Runnable> call, BiFunction<Modelled, ModelledCore, String> figure) {}

    private NeonBench() {}

    private static List<NeonCase> cases() {
        List<NeonCase> cases = new ArrayList<>();
        cases.add(new NeonCase(
                "matmul f32",
                context -> {
                    Tensor a = zeros(ElementType.F32, 1024, 1024);
                    return () -> context.matmul(a, a);
                },
                ofPeak(1024.0 * 1024 * 1024 / 4)));
        for (ElementType type : List.of(ElementType.F32, ElementType.F16)) {
            cases.add(new NeonCase(
                    "attention, keys in " + type,
                    context -> {
                        Tensor queries = zeros(ElementType.F32, 1, 8, ROWS, 128);
                        Tensor keys = zeros(type, 1, 2, ROWS, 128);
                        return () -> context.attention(queries, keys, keys, Attention.plain());
                    },
                    ofPeak(2.0 * 8 * ROWS * ROWS * 128 / 4)));
        }
        Set<WeightFormat> formats = EnumSet.complementOf(EnumSet.of(WeightFormat.BYTES));
        for (WeightFormat format : formats) {
            double products = (double) ROWS * SIDE * SIDE / (format.quantized() ? 16 : 4);
            cases.add(new NeonCase("prefill " + format, context -> linear(context, format, ROWS), ofPeak(products)));
        }
        for (WeightFormat format : formats) {
            double bytes = (double) SIDE * SIDE / format.blockLength() * format.blockBytes();
            cases.add(new NeonCase(
                    "one row " + format,
                    context -> linear(context, format, 1),
                    (modelled, _) -> String.format(Locale.ROOT, "%.1f GB/s", bytes / modelled.cycles() * GIGAHERTZ)));
        }
        return cases;
    }

    /** @param products the vector instructions that the op's multiplications need at least */
    private static BiFunction<Modelled, ModelledCore, String> ofPeak(double products) {
        return (modelled, core) -> String.format(
                Locale.ROOT,
                "%.1f%% (%.1f%%)",
                100 * modelled.loopShare(),
                100 * products / core.pipelines / modelled.cycles());
    }

    private static Tensor zeros(ElementType type, long... shape) {
        return Tensor.wrap(
                Arena.ofAuto().allocate(Arrays.stream(shape).reduce(type.bytes(), Math::multiplyExact), 64),
                type,
                shape);
    }

    private static Runnable linear(Context context, WeightFormat format, int rows) {
        Weights weights = format == WeightFormat.INT8
                ? context.pack(zeros(ElementType.F32, SIDE, SIDE), format)
                : format.quantized()
                        ? context.pack(
                                zeros(ElementType.U8, SIDE, (long) SIDE / format.blockLength() * format.blockBytes()),
                                format)
                        : context.pack(zeros(ElementType.valueOf(format.name()), SIDE, SIDE));
        Tensor x = zeros(ElementType.F32, rows, SIDE);
        return () -> context.linear(x, weights);
    }

    public static void main(String[] args) {
        List<ModelledCore> cores = List.of(
                new ModelledCore("neoverse-n1", 2, ArmFeature.DOT_PRODUCT),
                new ModelledCore("neoverse-v2", 4, ArmFeature.DOT_PRODUCT, ArmFeature.I8MM));
        System.out.println(
                "Modelled, not timed. Shares are of the FMLA or SDOT peak: the inner loops, and (the whole op).");
        System.out.printf(
                "%-24s%-16s%s%n", "", cores.getFirst().name(), cores.getLast().name());
        for (NeonCase each : cases()) {
            if (args.length == 0 || each.name().matches(args[0])) {
                List<String> figures = new ArrayList<>();
                for (ModelledCore core : cores) {
                    try (Context context = Context.builder()
                            .target(core)
                            .schedule(Schedule.sequential())
                            .build()) {
                        figures.add(each.figure().apply(core.model(each.call().apply(context)), core));
                    }
                }
                System.out.printf("%-24s%-16s%s%n", each.name(), figures.getFirst(), figures.getLast());
            }
        }
    }
}
