package dev.isomer.cli;

import dev.isomer.models.Segment;
import dev.isomer.models.TranscriptionListener;
import java.util.function.Consumer;
import me.tongfei.progressbar.ProgressBar;
import org.jspecify.annotations.Nullable;

/** Draws a bar on standard error for a recording of more than one window, and keeps it out of the lines that are printed. */
final class TranscriptionBar implements TranscriptionListener, AutoCloseable {
    private static final int WINDOW_SECONDS = 30;

    private final Terminal terminal;
    private final Consumer<Segment> printer;
    private @Nullable ProgressBar bar;

    TranscriptionBar(Terminal terminal, Consumer<Segment> printer) {
        this.terminal = terminal;
        this.printer = printer;
    }

    @Override
    public void segment(Segment segment) {
        // The bar's own thread needs this lock to draw.
        synchronized (terminal.err()) {
            if (bar != null) {
                terminal.err().print("\r" + " ".repeat(DownloadBar.COLUMNS) + "\r");
                terminal.err().flush();
            }
            printer.accept(segment);
        }
    }

    @Override
    public void progress(double seconds, double total) {
        long length = total < 0 ? -1 : Math.round(Math.max(seconds, total));
        if (bar == null && (length < 0 || length > WINDOW_SECONDS)) {
            bar = DownloadBar.on(terminal)
                    .setTaskName("Transcribing")
                    .setInitialMax(length)
                    .setUnit(" s", 1)
                    .build();
        }
        if (bar != null) {
            bar.maxHint(length).stepTo(Math.round(seconds)).refresh();
        }
    }

    @Override
    public void close() {
        if (bar != null) {
            bar.close();
        }
    }
}
