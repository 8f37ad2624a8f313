package dev.isomer.compiler.reference;

import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.jvm.JvmBackend;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.Binding;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.compiler.schedule.Nests;
import java.util.Optional;

/** The interpreter as a target. It ignores the loop schedule, and runs on the caller's thread. */
public final class ReferenceBackend implements Backend {
    @Override
    public String name() {
        return "reference";
    }

    @Override
    public String description() {
        return "the interpreter that defines every result; too slow for a model";
    }

    @Override
    public Optional<String> unavailable() {
        return Optional.empty();
    }

    /** It follows no schedule, but a plan for it is still measured like any other. */
    @Override
    public Machine machine() {
        return JvmBackend.scalar().machine();
    }

    @Override
    public int lanes() {
        return 1;
    }

    @Override
    public Executable compile(Nests schedule) {
        return new Executable() {
            @Override
            public Prepared prepare(Binding binding) {
                return (_, _) -> {
                    Interpreter.run(schedule.definition(), binding);
                    return 1;
                };
            }

            @Override
            public byte[] code() {
                return new byte[0];
            }
        };
    }
}
