import org.jspecify.annotations.NullMarked;

/** The isomer command. */
@NullMarked
module dev.isomer.cli {
    requires static org.jspecify;
    requires dev.isomer.models;
    requires info.picocli;
    requires me.tongfei.progressbar;

    opens dev.isomer.cli to
            info.picocli;
}
