import org.jspecify.annotations.NullMarked;

/** Tokenizers, chat templates and grammars. */
@NullMarked
module dev.isomer.text {
    requires static org.jspecify;
    requires transitive dev.isomer.runtime;
    requires dev.isomer.formats;
    requires com.fasterxml.jackson.core;

    exports dev.isomer.text;
    exports dev.isomer.text.chat to
            dev.isomer.models;
    exports dev.isomer.text.grammar to
            dev.isomer.models,
            dev.isomer.server;
    exports dev.isomer.text.tokenizer to
            dev.isomer.models,
            dev.isomer.cli;
}
