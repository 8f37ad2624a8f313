package dev.isomer.compiler.launch;

import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** What a back end makes of a scheduled algorithm. Thread-safe. */
public interface Executable {
    /** A call with all that can be worked out beforehand. */
    interface Prepared {
        /** Runs the call to its end, and returns the number of blocks that it had. */
        long run(Schedule schedule, BooleanSupplier cancelled);

        /** See {@link dev.isomer.compiler.call.Launch#obstacle}. */
        default @Nullable String obstacle(Operand operand, int workers) {
            return Backing.obstacle(operand.segment());
        }

        /** See {@link dev.isomer.compiler.call.Launch#launchBytes}. */
        default long launchBytes() {
            return 0;
        }

        /** See {@link dev.isomer.compiler.call.Launch#workerBytes}. */
        default long workerBytes() {
            return 0;
        }

        /** See {@link dev.isomer.compiler.call.Launch#parts}. A back end that has no phases is one part, for one worker. */
        default List<Part> parts(int workers, boolean insists, Scratch scratch, FrameMemory memory) {
            return List.of(new Part() {
                @Override
                public String stage() {
                    return "";
                }

                @Override
                public int members() {
                    return 1;
                }

                @Override
                public void reset() {}

                @Override
                public void run(int member, int worker, BooleanSupplier cancelled) {
                    Prepared.this.run(Schedule.sequential(), cancelled);
                }
            });
        }
    }

    Prepared prepare(Binding binding);

    /** Prepares a call that differs from one of this executable's only in where its operands lie. */
    default Prepared prepare(Binding binding, Prepared like) {
        return prepare(binding);
    }

    /** Returns the generated code. */
    byte[] code();

    /** Returns why the code will run far slower than its schedule suggests, if it will. */
    default Optional<String> handicap() {
        return Optional.empty();
    }

    /** Returns what its schedule asks for and it does not deliver. */
    default List<TraceEvent.Downgrade> downgrades() {
        return List.of();
    }
}
