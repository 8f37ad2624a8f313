package dev.isomer.tensor.tuning;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.targets.Backends;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Tuner;
import dev.isomer.tensor.exec.BoundProgram;
import dev.isomer.tensor.exec.GraphProgram;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.exec.Staging;
import dev.isomer.tensor.exec.UserKernel;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.records.TuningFile;
import dev.isomer.tensor.records.TuningRecords;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** The implementation of {@link Tuner}. */
public final class FileTuner implements Tuner {
    public static final int CANDIDATES = 6;
    public static final int ROUNDS = 7;

    private final Session session;
    private final Path file;
    private final int candidates;
    private final int rounds;
    private final Profiler.Stopwatch stopwatch;
    private final Consumer<TraceEvent.Downgrade> notices;

    public FileTuner(Session session, Path file) {
        this(
                session,
                file,
                CANDIDATES,
                ROUNDS,
                Profiler.WALL_CLOCK,
                notice -> session.downgrade(notice.requested(), notice.effective(), notice.reason()));
    }

    /** Refuses at once a file that it could not update. {@code notices} hears of the records in it that are skipped. */
    public FileTuner(
            Session session,
            Path file,
            int candidates,
            int rounds,
            Profiler.Stopwatch stopwatch,
            Consumer<TraceEvent.Downgrade> notices) {
        if (session.target().name().equals("reference")) {
            throw new IsomerException(
                    Reason.UNSUPPORTED, "The reference target is an interpreter, which has no schedules to tune.");
        }
        var _ = TuningFile.forUpdate(file);
        this.session = session;
        this.file = file;
        this.candidates = candidates;
        this.rounds = rounds;
        this.stopwatch = stopwatch;
        this.notices = notices;
    }

    @Override
    public CostConstants calibrate() {
        if (Backends.GPUS.contains(session.target())) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    "The cost constants are a CPU's, so the " + session.target().name()
                            + " target has none to calibrate.");
        }
        CostConstants measured = Calibration.measure(session);
        TuningFile.update(file, stored -> stored.putCosts(session.target().name(), measured));
        return measured;
    }

    @Override
    public int tune(Program program, Map<String, Tensor> inputs) {
        return (int) ((GraphProgram) program)
                .withInputs(inputs, this::tune).stream()
                        .filter(Autotuner.Verdict::kept)
                        .count();
    }

    /** Tunes an instance on what its inputs hold now, and leaves them so. */
    public List<Autotuner.Verdict> tune(Program.Invocation invocation) {
        if (!((BoundProgram) invocation).session().lifetime().equals(session.lifetime())) {
            throw invalid("a tuner takes only the programs of its own context");
        }
        return tune(Profiler.of(invocation, stopwatch));
    }

    @Override
    public boolean tune(Kernel kernel, Map<String, Tensor> tensors, Map<String, ? extends Number> params) {
        UserKernel own = (UserKernel) kernel;
        String name = kernel.algorithm().name();
        if (own.planned() == null) {
            throw invalid(name + " was compiled under a schedule of your own, which no record replaces."
                    + " Compile it without one to tune it.");
        }
        List<Autotuner.Verdict> verdicts = new ArrayList<>();
        session.lifetime().enter();
        try {
            Staging.with(session, own.compiled(), own.operands(apart(kernel, tensors), params), staged -> {
                Map<String, View> operands = new HashMap<>();
                for (int i = 0; i < staged.size(); i++) {
                    operands.put(own.compiled().operandNames().get(i), staged.get(i));
                }
                verdicts.addAll(tune(Profiler.of(session, name, own.call(operands, params), stopwatch)));
            });
        } finally {
            session.lifetime().exit();
        }
        return verdicts.getFirst().kept();
    }

    /** Gives an output that updates an input memory of its own, as a rehearsal overwrites the outputs many times. */
    private static Map<String, Tensor> apart(Kernel kernel, Map<String, Tensor> tensors) {
        Map<String, Tensor> apart = new HashMap<>(tensors);
        for (var output : kernel.algorithm().outputs()) {
            apart.computeIfPresent(output.name(), (name, tensor) -> {
                boolean shared = tensors.entrySet().stream()
                        .anyMatch(other -> !other.getKey().equals(name)
                                && other.getValue()
                                        .segment()
                                        .asOverlappingSlice(tensor.segment())
                                        .isPresent());
                return shared ? Tensor.copyOf(tensor) : tensor;
            });
        }
        return apart;
    }

    /** The planner's choice to beat is that of a context which loads the file, with its calibrated costs. */
    List<Autotuner.Verdict> tune(Profiler profiler) {
        String target = session.target().name();
        TuningRecords records = TuningFile.forUpdate(file).records(target);
        List<Autotuner.Verdict> verdicts =
                Autotuner.hold(profiler, session.kernels().with(records), candidates, rounds);
        profiler.refill();
        TuningFile.update(
                file,
                stored -> verdicts.forEach(verdict -> stored.putRecord(
                        target, verdict.key, verdict.kept() ? verdict.best() : null, verdict.speedup())));
        records.skipped().forEach(notices);
        return verdicts;
    }
}
