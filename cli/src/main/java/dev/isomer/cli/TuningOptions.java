package dev.isomer.cli;

import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.exec.Session;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say which tuning file a command follows. */
final class TuningOptions {
    static final String DEFAULT = "isomer-tuning.json";

    @Option(
            names = "--tuning",
            paramLabel = "FILE",
            description = "A file that 'isomer tune' wrote. Default: " + DEFAULT + ", if it exists.")
    @Nullable
    Path file;

    @Option(names = "--no-tuning", description = "Leave every choice to the planner, with its default costs.")
    boolean off;

    /** Runs {@code work} as {@link MachineOptions#run} does, with a notice for each thing in the file that is skipped. */
    void run(MachineOptions machine, Terminal terminal, Consumer<Context> work) {
        if (off && file != null) {
            throw Flags.invalid("Give either --tuning or --no-tuning, not both.");
        } else if (off || (file == null && !Files.exists(Path.of(DEFAULT)))) {
            machine.run(work);
            return;
        }
        machine.run(Context.builder().tuning(file == null ? Path.of(DEFAULT) : file), context -> {
            ((Session) context).kernels().records().listen(skipped -> notice(terminal, skipped));
            work.accept(context);
        });
    }

    static void notice(Terminal terminal, TraceEvent.Downgrade skipped) {
        terminal.notice("Skipped " + skipped.requested() + ". " + skipped.reason());
    }
}
