package dev.isomer.compiler.targets;

import dev.isomer.compiler.Target;
import dev.isomer.compiler.cuda.CudaBackend;
import dev.isomer.compiler.jvm.JvmBackend;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.opencl.OpenClBackend;
import dev.isomer.compiler.reference.ReferenceBackend;
import dev.isomer.compiler.x86.X86Backend;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

/** The registry of back ends. It never changes, and each back end probes the machine only when it is asked to. */
public final class Backends {
    /** The most preferred first. */
    public static final List<Backend> ALL = List.of(
            X86Backend.avx512(),
            X86Backend.avx2(),
            JvmBackend.preferred(),
            JvmBackend.scalar(),
            new ReferenceBackend());

    /** Asking whether one of these is available loads its driver, so none is ever a default. */
    public static final List<Backend> GPUS = List.of(OpenClBackend.INSTANCE, CudaBackend.INSTANCE);

    private static final AtomicBoolean TOLD = new AtomicBoolean();

    private Backends() {}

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
        backend.requireAvailable();
        return backend;
    }

    /** See {@link Target#best}. */
    public static Backend best() {
        Optional<TraceEvent.Downgrade> fallback = fallback();
        if (fallback.isPresent() && !TOLD.getAndSet(true)) {
            System.getLogger("dev.isomer")
                    .log(
                            System.Logger.Level.WARNING,
                            "Running on the slower jvm target: "
                                    + fallback.get().reason());
        }
        for (Backend backend : ALL) {
            if (backend.unavailable().isEmpty()) {
                return backend;
            }
        }
        throw new AssertionError("the jvm target runs everywhere");
    }

    /** Returns why the best target here emits no machine code, if it does not. */
    public static Optional<TraceEvent.Downgrade> fallback() {
        Optional<String> reason = X86Backend.avx2().unavailable();
        if (reason.isEmpty()) {
            return Optional.empty();
        }
        String vectors = JvmBackend.preferred().lanes() > 1
                ? "It uses the Vector API, which --add-modules=jdk.incubator.vector has enabled."
                : "Start the JVM with --add-modules=jdk.incubator.vector to let it use the Vector API.";
        return Optional.of(new TraceEvent.Downgrade("machine code", "jvm", reason.get() + ". " + vectors));
    }

    /** Moves fresh zeros of one of the JDK's own arenas into huge pages, where the system has them. */
    public static void enlargePages(MemorySegment zeros) {
        X86Backend.enlargePages(zeros);
    }
}
