package dev.isomer.compiler.jvm;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.ir.Throughput;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.BlockExecutable;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.module.ModuleFinder;
import java.util.Optional;

/** Compiles to bytecode: with the Vector API where its module is present and wanted, and else with scalars. */
public final class JvmBackend implements Backend, Machine {
    private static final JvmBackend PREFERRED = new JvmBackend(true);
    private static final JvmBackend SCALAR = new JvmBackend(false);

    /** Loading the Vector API is slow, so it waits until this back end is really used. */
    private static final class Species {
        static final int LANES = probe();

        private static int probe() {
            Optional<Module> module = ModuleLayer.boot().findModule("jdk.incubator.vector");
            if (module.isEmpty()) {
                return 1;
            }
            JvmBackend.class.getModule().addReads(module.get());
            try {
                Object species = Class.forName("jdk.incubator.vector.FloatVector")
                        .getField("SPECIES_PREFERRED")
                        .get(null);
                int lanes = (int) Class.forName("jdk.incubator.vector.VectorSpecies")
                        .getMethod("length")
                        .invoke(species);
                return lanes < 4 ? 1 : Math.min(16, Integer.highestOneBit(lanes));
            } catch (ReflectiveOperationException failure) {
                throw new LinkageError("the Vector API is not as JDK 25 has it", failure);
            }
        }
    }

    private final boolean vectors;

    private JvmBackend(boolean vectors) {
        this.vectors = vectors;
    }

    public static Backend preferred() {
        return PREFERRED;
    }

    public static Backend scalar() {
        return SCALAR;
    }

    @Override
    public String name() {
        return vectors ? "jvm" : "jvm-scalar";
    }

    @Override
    public String description() {
        if (lanes() > 1) {
            return "bytecode with the Vector API, " + lanes() + " lanes";
        }
        if (!vectors) {
            return "scalar bytecode";
        }
        // A JVM does not start if it is asked for a module that it lacks.
        return ModuleFinder.ofSystem().find("jdk.incubator.vector").isPresent()
                ? "scalar bytecode; --add-modules=jdk.incubator.vector would give it vectors"
                : "scalar bytecode, as this Java runtime has no Vector API";
    }

    @Override
    public Optional<String> unavailable() {
        return Optional.empty();
    }

    @Override
    public Machine machine() {
        return this;
    }

    @Override
    public int lanes() {
        return vectors ? Species.LANES : 1;
    }

    /** HotSpot stops inlining a large method, and then allocates every vector. */
    @Override
    public int registers() {
        return 12;
    }

    @Override
    public boolean loads(ElementType type, boolean allLanes) {
        return allLanes && type != ElementType.F16;
    }

    @Override
    public boolean stores(ElementType type, boolean allLanes) {
        return loads(type, allLanes) && type.bytes() > 1;
    }

    @Override
    public Throughput throughput() {
        return Throughput.BYTECODE;
    }

    @Override
    public boolean emitsCode() {
        return false;
    }

    @Override
    public boolean emitsBytecode() {
        return true;
    }

    @Override
    public boolean has(Intrinsic intrinsic) {
        return switch (intrinsic) {
            case COUNT_BITS -> true;
            case MULTIPLY_BYTES, ADD_SHORTS, SHUFFLE_BYTES, UPPER_HALF, JOIN_HALVES -> lanes() > 1;
            default -> false;
        };
    }

    @Override
    public boolean roundsVectors() {
        return false;
    }

    @Override
    public boolean outlinesTiles() {
        return true;
    }

    @Override
    public boolean variesWithMemory() {
        return true;
    }

    @Override
    public Executable compile(Nests schedule) {
        boolean otherMemory = !schedule.variant().segments().isEmpty();
        // HotSpot survives a fault in a mapped file for the JDK's scalar accesses. The Vector API does not promise
        // that.
        if (otherMemory && vectors) {
            try {
                return SCALAR.compile(schedule);
            } catch (IsomerException refusal) {
                // A tile that is too large as scalars keeps its vectors, and reads copies.
                if (refusal.reason() != Reason.TOO_LONG) {
                    throw refusal;
                }
            }
        }
        Routine routine = Lowering.lower(schedule, this);
        return new BlockExecutable(schedule, routine, new KernelClass(routine, lanes(), otherMemory), this);
    }

    @Override
    public String toString() {
        return name();
    }
}
