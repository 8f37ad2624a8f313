package dev.isomer.bench.gpu;

import java.util.Locale;

/** What a run consists of, in order. */
enum RunPart {
    HARNESS,
    MATMUL,
    ATTENTION,
    Q4_K;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
