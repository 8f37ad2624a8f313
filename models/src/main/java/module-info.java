import org.jspecify.annotations.NullMarked;

/** Architectures, generation, embedding and ONNX models. */
@NullMarked
module dev.isomer.models {
    requires static jdk.management;
    requires static org.jspecify;
    requires transitive dev.isomer.tensor;
    requires dev.isomer.formats;
    requires transitive dev.isomer.text;

    exports dev.isomer.models;
    exports dev.isomer.models.detection to
            dev.isomer.cli;
    exports dev.isomer.models.saved to
            dev.isomer.cli;
    exports dev.isomer.models.decoder to
            dev.isomer.cli;
    exports dev.isomer.models.onnx to
            dev.isomer.cli;
    exports dev.isomer.models.onnx.file to
            dev.isomer.cli;
}
