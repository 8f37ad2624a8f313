package dev.isomer.cli;

import dev.isomer.formats.hub.DownloadProgress;
import dev.isomer.models.DownloadListener;
import java.time.Duration;
import me.tongfei.progressbar.ConsoleProgressBarConsumer;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressBarStyle;
import org.jspecify.annotations.Nullable;

/** Draws a bar on standard error for each file that is downloaded. */
final class DownloadBar implements DownloadListener, DownloadProgress, AutoCloseable {
    static final int COLUMNS = 79;

    private static final long KIB = 1 << 10;
    private static final long MIB = 1 << 20;

    private final Terminal terminal;
    private @Nullable ProgressBar bar;
    private String file = "";

    DownloadBar(Terminal terminal) {
        this.terminal = terminal;
    }

    /** Returns the style of every bar. */
    static ProgressBarBuilder on(Terminal terminal) {
        // With a consumer and a width given, the library does not probe the terminal, which loads native code.
        return ProgressBar.builder()
                .setStyle(ProgressBarStyle.ASCII)
                .setUpdateIntervalMillis(500)
                .setConsumer(new ConsoleProgressBarConsumer(terminal.err(), COLUMNS));
    }

    @Override
    public void progress(String name, long done, long total) {
        if (!name.equals(file)) {
            close();
            file = name;
            long unit = total < 0 || total >= 10 * MIB ? MIB : total >= 10 * KIB ? KIB : 1;
            bar = on(terminal)
                    .setTaskName(name)
                    .setInitialMax(total)
                    .startsFrom(done, Duration.ZERO)
                    .setUnit(unit == MIB ? " MiB" : unit == KIB ? " KiB" : " B", unit)
                    .build();
        }
        if (bar != null) {
            bar.maxHint(total).stepTo(done);
            if (done == total) {
                close();
            }
        }
    }

    @Override
    public void close() {
        if (bar != null) {
            bar.close();
            bar = null;
        }
    }
}
