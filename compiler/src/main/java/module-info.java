import org.jspecify.annotations.NullMarked;

/** One kernel: algorithms, loop schedules, lowering and back ends. */
@NullMarked
module dev.isomer.compiler {
    requires static org.jspecify;
    requires transitive dev.isomer.runtime;
    requires com.fasterxml.jackson.core;
    requires com.github.icedland.iced.x86;

    exports dev.isomer.compiler;
    exports dev.isomer.compiler.launch to
            dev.isomer.tensor,
            dev.isomer.cli;
    exports dev.isomer.compiler.call to
            dev.isomer.tensor,
            dev.isomer.cli;
    exports dev.isomer.compiler.targets to
            dev.isomer.tensor,
            dev.isomer.cli;
    exports dev.isomer.compiler.gpu to
            dev.isomer.tensor,
            dev.isomer.cli;
    exports dev.isomer.compiler.lang to
            dev.isomer.tensor;
    exports dev.isomer.compiler.schedule to
            dev.isomer.tensor;
    exports dev.isomer.compiler.stored to
            dev.isomer.tensor;
    exports dev.isomer.compiler.plan to
            dev.isomer.tensor,
            dev.isomer.cli;
    exports dev.isomer.compiler.reference to
            dev.isomer.tensor;
    exports dev.isomer.compiler.check to
            dev.isomer.cli;
}
