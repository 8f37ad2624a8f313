import org.jspecify.annotations.NullMarked;

/** Many kernels: contexts, tensors and the op library. */
@NullMarked
module dev.isomer.tensor {
    requires static org.jspecify;
    requires transitive dev.isomer.compiler;

    exports dev.isomer.tensor;
    exports dev.isomer.tensor.exec to
            dev.isomer.cli;
    exports dev.isomer.tensor.memory to
            dev.isomer.cli;
    exports dev.isomer.tensor.tuning to
            dev.isomer.cli;
    exports dev.isomer.tensor.passes to
            dev.isomer.cli;
    exports dev.isomer.tensor.records to
            dev.isomer.cli;
}
