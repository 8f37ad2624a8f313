package dev.isomer.runtime.file;

import java.nio.charset.StandardCharsets;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Recognises what a failed download leaves under the name of the file that was wanted. */
public final class FailedDownloads {
    private FailedDownloads() {}

    /** Returns what a file that starts with {@code head} really is and how to mend it, or null if nothing is known. */
    public static @Nullable String describe(byte[] head) {
        String text = new String(head, 0, Math.min(head.length, 256), StandardCharsets.UTF_8)
                .replace('\uFEFF', ' ')
                .stripLeading()
                .toLowerCase(Locale.ROOT);
        if (text.startsWith("version https://git-lfs")) {
            return "a Git LFS pointer. Run `git lfs pull` in its repository to fetch the real file.";
        }
        if (text.startsWith("<!doctype html") || text.startsWith("<html")) {
            return "an HTML page. Download the file itself, not the web page that shows it.";
        }
        return null;
    }
}
