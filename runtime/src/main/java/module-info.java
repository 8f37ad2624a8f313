import org.jspecify.annotations.NullMarked;

/** Who runs the work: schedules, task graphs and tracing. */
@NullMarked
module dev.isomer.runtime {
    requires static jdk.jfr;
    requires static org.jspecify;

    exports dev.isomer.runtime;
    exports dev.isomer.runtime.task;
    exports dev.isomer.runtime.lifetime to
            dev.isomer.tensor,
            dev.isomer.models;
    exports dev.isomer.runtime.file to
            dev.isomer.compiler,
            dev.isomer.tensor,
            dev.isomer.formats,
            dev.isomer.text,
            dev.isomer.models,
            dev.isomer.cli;
    exports dev.isomer.runtime.saved to
            dev.isomer.tensor,
            dev.isomer.formats,
            dev.isomer.text,
            dev.isomer.models;
    exports dev.isomer.runtime.json to
            dev.isomer.compiler,
            dev.isomer.tensor,
            dev.isomer.formats,
            dev.isomer.text,
            dev.isomer.models,
            dev.isomer.server,
            dev.isomer.cli;
}
