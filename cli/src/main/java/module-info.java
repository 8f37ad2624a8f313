import org.jspecify.annotations.NullMarked;

/** The isomer command. */
@NullMarked
module dev.isomer.cli {
    requires static org.jspecify;
    requires dev.isomer.formats;
    requires dev.isomer.models;
    requires dev.isomer.server;
    requires dev.isomer.text;
    requires info.picocli;
    requires java.logging;
    requires static jdk.management;
    requires jdk.unsupported;
    requires me.tongfei.progressbar;

    opens dev.isomer.cli to
            info.picocli;
}
