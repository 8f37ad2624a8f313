package dev.isomer.cli;

import dev.isomer.models.LogitsListener;
import dev.isomer.tensor.memory.Digest;
import java.nio.FloatBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Takes a run's logits into its digest and its file, where those are wanted. */
final class LogitsLog implements LogitsListener, AutoCloseable {
    private final @Nullable Digest digest;
    private final @Nullable OutputFile output;

    /** Opened at the first token, so that a refused prompt leaves an earlier run's file as it was. */
    private @Nullable NpyRows file;

    LogitsLog(boolean digested, @Nullable OutputFile output) {
        this.digest = digested ? new Digest() : null;
        this.output = output;
    }

    @Override
    public void accept(int token, FloatBuffer logits) {
        if (digest != null) {
            for (int i = 0; i < logits.limit(); i++) {
                digest.add(logits.get(i));
            }
        }
        if (output != null) {
            if (file == null) {
                file = output.open(path -> new NpyRows(path, logits.limit()));
            }
            file.add(logits);
        }
    }

    String digest() {
        return Objects.requireNonNull(digest).finish();
    }

    @Override
    public void close() {
        if (file != null) {
            file.close();
        }
    }
}
