package dev.isomer.formats.hub;

/** Is told, on the loading thread, how many of a file's bytes are on disk. The total is -1 while it is unknown. */
@FunctionalInterface
public interface DownloadProgress {
    void progress(String file, long done, long total);
}
