package dev.isomer.bench.neon;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.isomer.bench.neon.ControlFlow.Stretch;
import dev.isomer.compiler.aarch64.A64;
import dev.isomer.compiler.aarch64.A64Instruction;
import dev.isomer.compiler.aarch64.NeonCode;
import dev.isomer.compiler.aarch64.NeonMachine;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.BlockExecutable;
import dev.isomer.compiler.launch.Code;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.compiler.launch.Frame;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.system.ArmFeature;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;

/** A target that plans and compiles as {@code neon} does on one core. It computes nothing, and counts what would run. One thread uses it. */
final class ModelledCore implements Backend {
    private static final int ITERATIONS = 60;

    /** The stretches that run fewer of the instructions than this are taken at two cycles each, and not given to llvm-mca. */
    private static final double NEGLIGIBLE = 1e-4;

    /**
     * What some kernels would take.
     *
     * @param loopShare in the innermost loops that multiply by lane, the share of the vector pipelines' turns that those products take
     */
    record Modelled(double cycles, double loopShare) {}

    final int pipelines;
    private final String cpu;
    private final NeonMachine machine;
    private final IdentityHashMap<List<A64Instruction>, ControlFlow> flows = new IdentityHashMap<>();
    private boolean counting;

    ModelledCore(String cpu, int pipelines, ArmFeature... features) {
        this.cpu = cpu;
        this.pipelines = pipelines;
        this.machine = new NeonMachine(Set.of(features));
    }

    /** Weighs each stretch's cycles, as llvm-mca has them when it is repeated, by how often {@code work} runs it. */
    Modelled model(Runnable work) {
        flows.clear();
        counting = true;
        work.run();
        counting = false;
        List<Stretch> all = flows.values().stream()
                .flatMap(flow -> flow.stretches().stream())
                .toList();
        ToLongFunction<Stretch> instructions =
                stretch -> stretch.count() * stretch.code().size();
        long total = all.stream().mapToLong(instructions).sum();
        List<Stretch> hot = all.stream()
                .filter(stretch -> instructions.applyAsLong(stretch) >= NEGLIGIBLE * total)
                .toList();
        double[] each = cycles(hot);
        double cycles = 2.0 * (total - hot.stream().mapToLong(instructions).sum());
        double loopCycles = 0;
        double products = 0;
        for (int i = 0; i < each.length; i++) {
            Stretch stretch = hot.get(i);
            cycles += each[i] * stretch.count();
            long own = stretch.code().stream().filter(ModelledCore::isProduct).count();
            if (stretch.loop() && own > 0) {
                loopCycles += each[i] * stretch.count();
                products += (double) own * stretch.count();
            }
        }
        return new Modelled(cycles, products / pipelines / loopCycles);
    }

    private static boolean isProduct(A64Instruction instruction) {
        return Set.of(A64.FMLA_LANE_4S, A64.SDOT_LANE, A64.USDOT_LANE).contains(instruction.form());
    }

    private double[] cycles(List<Stretch> stretches) {
        StringBuilder text = new StringBuilder();
        for (Stretch stretch : stretches) {
            text.append("# LLVM-MCA-BEGIN\n// runs ").append(stretch.count()).append(" times\n");
            stretch.code().forEach(instruction -> text.append(instruction).append('\n'));
            text.append("# LLVM-MCA-END\n");
        }
        if (Boolean.getBoolean("listing")) {
            System.out.print(text);
        }
        try {
            Process mca = new ProcessBuilder(
                            "llvm-mca-22",
                            "-mtriple=aarch64",
                            "-mcpu=" + cpu,
                            "-iterations=" + ITERATIONS,
                            "-all-views=false",
                            "-summary-view")
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
            try (var input = mca.outputWriter(US_ASCII)) {
                input.append(text);
            }
            double[] cycles = mca.inputReader(US_ASCII)
                    .lines()
                    .filter(line -> line.startsWith("Total Cycles:"))
                    .mapToDouble(line -> Double.parseDouble(line.substring(line.indexOf(':') + 1)) / ITERATIONS)
                    .toArray();
            if (cycles.length != stretches.size()) {
                throw new IllegalStateException("llvm-mca-22 did not model every stretch");
            }
            return cycles;
        } catch (IOException failure) {
            throw new UncheckedIOException("this needs llvm-mca-22, from Debian's llvm-22", failure);
        }
    }

    @Override
    public Executable compile(Nests schedule) {
        Routine routine = Lowering.lower(schedule, machine);
        NeonCode code = new NeonCode(routine);
        List<List<A64Instruction>> functions = IntStream.range(
                        0, routine.phases().size())
                .mapToObj(code::instructions)
                .toList();
        Code counted = new Code() {
            @Override
            public void run(int phase, Frame frame, int worker, int range, long end) {
                if (counting) {
                    flows.computeIfAbsent(functions.get(phase), ControlFlow::new)
                            .call(
                                    frame.nativeArguments().address(),
                                    frame.launchScratch().address(),
                                    frame.workerScratch(worker).address(),
                                    frame.ticketAddress(range),
                                    end);
                }
                while (frame.ticket(range) < end) {
                    frame.claim(range, frame.ticket(range));
                }
            }

            @Override
            public byte[] bytes() {
                return code.bytes();
            }
        };
        return new BlockExecutable(schedule, routine, counted, this);
    }

    @Override
    public String name() {
        return cpu;
    }

    @Override
    public String description() {
        return "the machine code of neon, modelled";
    }

    @Override
    public Optional<String> unavailable() {
        return Optional.empty();
    }

    @Override
    public Machine machine() {
        return machine;
    }
}
