import org.jspecify.annotations.NullMarked;

/** An HTTP server with OpenAI's API. */
@NullMarked
module dev.isomer.server {
    requires static org.jspecify;
    requires dev.isomer.formats;
    requires dev.isomer.models;
    requires dev.isomer.text;
    requires com.fasterxml.jackson.core;
    requires java.logging;
    requires org.eclipse.jetty.server;

    exports dev.isomer.server to
            dev.isomer.cli;
}
