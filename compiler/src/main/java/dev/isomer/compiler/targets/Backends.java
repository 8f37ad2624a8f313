package dev.isomer.compiler.targets;

import dev.isomer.compiler.Target;
import dev.isomer.compiler.aarch64.NeonBackend;
import dev.isomer.compiler.check.SelfCheck;
import dev.isomer.compiler.cuda.CudaBackend;
import dev.isomer.compiler.jvm.JvmBackend;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.opencl.OpenClBackend;
import dev.isomer.compiler.reference.ReferenceBackend;
import dev.isomer.compiler.system.OperatingSystem;
import dev.isomer.compiler.x86.X86Backend;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The registry of back ends. It never changes, and each back end probes the machine only when it is asked to. */
public final class Backends {
    /** The most preferred first. */
    public static final List<Backend> ALL = List.of(
            checkedUnlessTested(X86Backend.avx512()),
            checkedUnlessTested(X86Backend.avx2()),
            checkedUnlessTested(NeonBackend.INSTANCE),
            checkedUnlessTested(JvmBackend.preferred()),
            JvmBackend.scalar(),
            new ReferenceBackend());

    /** Asking whether one of these is available loads its driver, so none is ever a default. */
    public static final List<Backend> GPUS = List.of(OpenClBackend.INSTANCE, CudaBackend.INSTANCE);

    /** No GPU has been tested. */
    private static final Map<Backend, Backend> CHECKED_GPUS =
            GPUS.stream().collect(Collectors.toUnmodifiableMap(gpu -> gpu, SelfChecked::new));

    private static final AtomicBoolean TOLD = new AtomicBoolean();

    private Backends() {}

    /** Only x86-64 Linux has been tested on real hardware. */
    private static Backend checkedUnlessTested(Backend backend) {
        boolean tested = "Linux".equals(System.getProperty("os.name")) && "amd64".equals(System.getProperty("os.arch"));
        return tested ? backend : new SelfChecked(backend);
    }

    /** Returns why a back end cannot be used here. This runs its self-check, if it has one. */
    public static Optional<String> unavailable(Backend backend) {
        return CHECKED_GPUS.getOrDefault(backend, backend).unavailable();
    }

    /** Runs the full self-check, unless the back end cannot run here at all. */
    public static Optional<SelfCheck.Findings> check(Backend backend) {
        Backend plain = backend instanceof SelfChecked checked ? checked.unchecked() : backend;
        return plain.unavailable().isPresent() ? Optional.empty() : Optional.of(SelfCheck.full(plain));
    }

    /** See {@link Target#named}. */
    public static Backend named(String name) {
        List<String> names = new ArrayList<>();
        for (Backend backend : Stream.concat(ALL.stream(), GPUS.stream()).toList()) {
            if (backend.name().equalsIgnoreCase(name)) {
                return usable(backend);
            }
            names.add(backend.name());
        }
        throw new IsomerException(
                Reason.INVALID_INPUT,
                "there is no target named " + name + "; the targets are " + String.join(", ", names));
    }

    /** Returns the target's back end, or refuses with the reason that it cannot run here. */
    public static Backend usable(Target target) {
        if (!(target instanceof Backend backend)) {
            throw new IsomerException(Reason.INVALID_INPUT, target.name() + " is not one of Isomer's targets");
        }
        CHECKED_GPUS.getOrDefault(backend, backend).requireAvailable();
        return backend;
    }

    /** See {@link Target#best}. */
    public static Backend best() {
        Optional<TraceEvent.Downgrade> fallback = fallback();
        if (fallback.isPresent() && !TOLD.getAndSet(true)) {
            System.getLogger("dev.isomer")
                    .log(
                            System.Logger.Level.WARNING,
                            "Running on the slower " + fallback.get().effective() + " target: "
                                    + fallback.get().reason());
        }
        return first(ALL);
    }

    private static Backend first(List<Backend> backends) {
        for (Backend backend : backends) {
            if (backend.unavailable().isEmpty()) {
                return backend;
            }
        }
        throw new AssertionError("scalar bytecode runs everywhere");
    }

    /** Returns why the best target here is slower than it might be: a better one failed its self-check, or it emits no machine code. */
    public static Optional<TraceEvent.Downgrade> fallback() {
        return failedCheck(ALL).or(Backends::noMachineCode);
    }

    static Optional<TraceEvent.Downgrade> failedCheck(List<Backend> backends) {
        Backend best = first(backends);
        for (Backend better : backends.subList(0, backends.indexOf(best))) {
            if (better instanceof SelfChecked checked && checked.failure().isPresent()) {
                String reason =
                        better.name() + " cannot be used: " + checked.failure().get() + ".";
                return Optional.of(new TraceEvent.Downgrade(better.name(), best.name(), reason));
            }
        }
        return Optional.empty();
    }

    private static Optional<TraceEvent.Downgrade> noMachineCode() {
        Optional<String> reason = machineCodeObstacle();
        if (reason.isEmpty()) {
            return Optional.empty();
        }
        String instead = ". It emits " + JvmBackend.preferred().description() + ".";
        return Optional.of(new TraceEvent.Downgrade("machine code", "jvm", reason.get() + instead));
    }

    /** Returns why the least demanding back end for this CPU's architecture cannot run. */
    private static Optional<String> machineCodeObstacle() {
        return (NeonBackend.isHostArchitecture() ? NeonBackend.INSTANCE : X86Backend.avx2()).unavailable();
    }

    /** Moves fresh zeros of one of the JDK's own arenas, or a file that is mapped read-only, into huge pages, where the system has them. */
    public static void enlargePages(MemorySegment zeros) {
        if (machineCodeObstacle().isEmpty()) {
            OperatingSystem.host().enlargePages(zeros);
        }
    }
}
