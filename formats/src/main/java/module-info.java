import org.jspecify.annotations.NullMarked;

/** Bytes on disk: JSON, text files, the hub and its cache, GGUF, safetensors, ONNX, NumPy and audio files. */
@NullMarked
module dev.isomer.formats {
    requires static org.jspecify;
    requires static concentus;
    requires static jlayer;
    requires static jorbis;
    requires transitive dev.isomer.runtime;
    requires com.fasterxml.jackson.core;
    requires com.google.protobuf;
    requires java.net.http;
    requires org.apache.commons.io;

    exports dev.isomer.formats.audio to
            dev.isomer.models,
            dev.isomer.server,
            dev.isomer.cli;
    exports dev.isomer.formats.file to
            dev.isomer.text,
            dev.isomer.models,
            dev.isomer.cli;
    exports dev.isomer.formats.gguf to
            dev.isomer.text,
            dev.isomer.models,
            dev.isomer.cli;
    exports dev.isomer.formats.hub to
            dev.isomer.text,
            dev.isomer.models,
            dev.isomer.cli;
    exports dev.isomer.formats.json to
            dev.isomer.text,
            dev.isomer.models,
            dev.isomer.server,
            dev.isomer.cli;
    exports dev.isomer.formats.npy to
            dev.isomer.cli;
    exports dev.isomer.formats.onnx to
            dev.isomer.models,
            dev.isomer.cli;
    exports dev.isomer.formats.safetensors to
            dev.isomer.models;
}
