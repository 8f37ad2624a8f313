import org.jspecify.annotations.NullMarked;

/** Model files, tokenizers, chat templates, the hub and generation. */
@NullMarked
module dev.isomer.models {
    requires static org.jspecify;
    requires transitive dev.isomer.tensor;
    requires com.fasterxml.jackson.core;
    requires java.net.http;

    exports dev.isomer.models;
}
