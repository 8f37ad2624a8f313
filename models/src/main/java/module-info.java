import org.jspecify.annotations.NullMarked;

/** Model files, tokenizers, chat templates, the hub and generation. */
@NullMarked
module dev.isomer.models {
    requires static org.jspecify;
    requires transitive dev.isomer.tensor;
    requires com.fasterxml.jackson.core;
    requires com.google.protobuf;
    requires java.net.http;

    exports dev.isomer.models;
    exports dev.isomer.models.decoder to
            dev.isomer.cli;
    exports dev.isomer.models.grammar to
            dev.isomer.cli;
    exports dev.isomer.models.hub to
            dev.isomer.cli;
    exports dev.isomer.models.npy to
            dev.isomer.cli;
    exports dev.isomer.models.onnx to
            dev.isomer.cli;
    exports dev.isomer.models.onnx.file to
            dev.isomer.cli;
    exports dev.isomer.models.tokenizer to
            dev.isomer.cli;
}
