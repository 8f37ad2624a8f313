package dev.isomer.tensor.saved;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.stored.AlgorithmReader;
import dev.isomer.compiler.stored.AlgorithmWriter;
import dev.isomer.compiler.stored.StoredInput;
import dev.isomer.compiler.stored.StoredOutput;
import dev.isomer.compiler.stored.StoredSteps;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.exec.GraphDefinition;
import dev.isomer.tensor.exec.GraphProgram;
import dev.isomer.tensor.exec.ProgramImage;
import dev.isomer.tensor.exec.SavedSchedules;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.exec.UserKernel;
import dev.isomer.tensor.ops.AlgorithmOp;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** An entry that holds a kernel, a program or a context's schedules. Its bytes start with which of those it is, and a version. */
final class SavedCode {
    static final String KERNEL = "kernel";
    static final String PROGRAM = "program";
    static final String SCHEDULES = "schedules";

    private static final int VERSION = 1;

    /** The bytes of an entry, and the tensors, weights and experts that they refer to by number. */
    @SuppressWarnings("ArrayRecordComponent") // Never changed or compared.
    record Encoded(byte[] bytes, List<Object> constants) {}

    private record KernelImage(
            SavedSchedules schedules,
            Algorithm algorithm,
            @Nullable LoopSchedule own) {}

    private final Session session;
    private final Path file;
    private final String name;
    private final byte[] bytes;

    /** They are reported once all is read, as a strict context's refusal is no damage. */
    private final Set<TraceEvent.Downgrade> unsuited = new LinkedHashSet<>();

    SavedCode(Session session, Path file, String name, byte[] bytes) {
        this.session = session;
        this.file = file;
        this.name = name;
        this.bytes = bytes;
    }

    /** Returns the name of the entry that holds one of a program's constants. */
    static String constant(String program, int number) {
        return program + "#" + number;
    }

    private static StoredOutput start(String kind) {
        return new StoredOutput().text(kind).number(VERSION);
    }

    static Encoded of(SavedSchedules schedules) {
        StoredOutput out = start(SCHEDULES);
        schedules.write(out);
        return new Encoded(out.toByteArray(), List.of());
    }

    static Encoded of(UserKernel kernel) {
        StoredOutput out = start(KERNEL);
        kernel.schedules().write(out);
        AlgorithmWriter.write(kernel.algorithm(), out);
        out.flag(kernel.planned() == null);
        if (kernel.planned() == null) {
            StoredSteps.of(kernel.loops()).write(out);
        }
        try {
            var _ = readKernel(afterStart(out));
        } catch (IsomerException refusal) {
            throw unsavable("kernel " + kernel.algorithm().name(), refusal);
        }
        return new Encoded(out.toByteArray(), List.of());
    }

    /** What it writes is read back at once, so that a program past a reader's limit is refused now, and not by whoever loads it. */
    static Encoded of(GraphProgram program) {
        try {
            StoredOutput out = start(PROGRAM);
            List<Object> constants = ProgramWriter.write(program.image(), out);
            var _ = new ProgramReader(afterStart(out), constants::get, (_, op) -> op).program();
            return new Encoded(out.toByteArray(), constants);
        } catch (IsomerException refusal) {
            throw unsavable(program.toString(), refusal);
        }
    }

    private static StoredInput afterStart(StoredOutput out) {
        StoredInput in = new StoredInput(out.toByteArray());
        var _ = in.text();
        var _ = in.number();
        return in;
    }

    private static IsomerException unsavable(String what, IsomerException refusal) {
        return new IsomerException(
                refusal.reason(), "the " + what + " cannot be saved: " + refusal.getMessage(), refusal);
    }

    private static KernelImage readKernel(StoredInput in) {
        SavedSchedules schedules = SavedSchedules.read(in);
        Algorithm algorithm = AlgorithmReader.read(in);
        return new KernelImage(
                schedules, algorithm, in.flag() ? StoredSteps.read(in).applyTo(algorithm) : null);
    }

    void preload() {
        session.kernels().preload(read(SCHEDULES, SavedSchedules::read));
    }

    Kernel kernel() {
        KernelImage image = read(KERNEL, SavedCode::readKernel);
        session.kernels().preload(image.schedules());
        LoopSchedule own = image.own();
        if (own != null && compiles(image.schedules().target(), image.algorithm(), own)) {
            return session.compile(image.algorithm(), own);
        }
        unsuited.forEach(session::downgrade);
        return session.compile(image.algorithm());
    }

    /** @param definition what serves the runs that no saved trace does, if anything */
    Program program(IntFunction<Object> constants, @Nullable GraphDefinition definition) {
        ProgramImage image = read(PROGRAM, in -> new ProgramReader(in, constants, this::portable).program());
        session.kernels().preload(image.schedules());
        unsuited.forEach(session::downgrade);
        GraphDefinition graph = definition == null ? image.graph() : definition.withTracesOf(image.graph());
        return session.compile(graph, image.hints(), image.budget());
    }

    private AlgorithmOp portable(String target, AlgorithmOp op) {
        LoopSchedule own = op.loops();
        return own == null || compiles(target, op.algorithm(), own)
                ? op
                : new AlgorithmOp(op.algorithm(), null, op.params());
    }

    /** Returns whether a user's schedule for one target serves this context's. If not, the planner's gives the same bits. */
    private boolean compiles(String target, Algorithm algorithm, LoopSchedule own) {
        try {
            if (!target.equals(session.target().name())) {
                var _ = session.kernels().compile(algorithm, own, TraceSink.none());
            }
            return true;
        } catch (IsomerException refusal) {
            unsuited.add(new TraceEvent.Downgrade(
                    "the schedule of " + algorithm.name() + " for " + target,
                    "the planner's choice",
                    String.valueOf(refusal.getMessage())));
            return false;
        }
    }

    private <T> T read(String kind, Function<StoredInput, T> reader) {
        StoredInput in = new StoredInput(bytes);
        long version;
        try {
            version = in.text().equals(kind) ? in.number() : -1;
            if (version == VERSION) {
                T value = reader.apply(in);
                in.end();
                return value;
            }
        } catch (IsomerException refusal) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    file + " is damaged, or from a later release: in its " + kind + " " + name + ", "
                            + refusal.getMessage(),
                    refusal);
        }
        throw version < 0
                ? new IsomerException(Reason.INVALID_INPUT, file + " has no " + kind + " named " + name + ".")
                : new IsomerException(
                        Reason.UNSUPPORTED_VERSION,
                        file + " has the " + kind + " " + name + " in version " + version
                                + " of its format, and this release reads version " + VERSION + ".");
    }
}
