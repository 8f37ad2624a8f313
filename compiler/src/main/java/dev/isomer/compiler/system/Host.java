package dev.isomer.compiler.system;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Finds the system that this JVM runs on. */
final class Host {
    private static final String NAME = System.getProperty("os.name", "");

    /** Null on a system that has no class here. */
    static final @Nullable OperatingSystem SYSTEM =
            of(System.getProperty("os.arch", "").equals("aarch64"));

    /** Threads that race to set it find the same. */
    private static volatile boolean checked;

    private Host() {}

    private static @Nullable OperatingSystem of(boolean arm) {
        if (NAME.equals("Linux")) {
            return new Linux(new LinkedLibrary("libgcc_s.so.1"), arm, Path.of("/sys/devices"));
        } else if (NAME.startsWith("Mac")) {
            return new MacOs(new LinkedLibrary(), arm);
        }
        return NAME.startsWith("Windows") ? new Windows(new LinkedLibrary("kernel32"), arm) : null;
    }

    static OperatingSystem runnable() {
        if (SYSTEM == null) {
            throw new IsomerException(
                    Reason.UNSUPPORTED, "machine code runs only on Linux, macOS and Windows, and this is " + NAME);
        }
        if (!checked) {
            LinkedLibrary.requireNativeAccess();
            SYSTEM.requireEmittedCode();
            checked = true;
        }
        return SYSTEM;
    }
}
