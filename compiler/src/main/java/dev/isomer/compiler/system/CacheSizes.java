package dev.isomer.compiler.system;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The sizes of the CPU's caches, as Linux reports them. */
public final class CacheSizes {
    private static final int MOST_CACHES = 8;

    private CacheSizes() {}

    /** Returns the bytes of the data cache at this level, or {@code otherwise} where the system does not tell. */
    public static double bytes(int level, int otherwise) {
        try {
            for (int index = 0; index < MOST_CACHES; index++) {
                Path cache = Path.of("/sys/devices/system/cpu/cpu0/cache/index" + index);
                if (read(cache, "level").equals(Integer.toString(level))
                        && !read(cache, "type").equals("Instruction")) {
                    String size = read(cache, "size");
                    return size.endsWith("K")
                            ? Math.max(1, Integer.parseInt(size.substring(0, size.length() - 1))) * 1024.0
                            : otherwise;
                }
            }
            return otherwise;
        } catch (IOException | NumberFormatException untold) {
            return otherwise;
        }
    }

    private static String read(Path cache, String file) throws IOException {
        return Files.readString(cache.resolve(file)).strip();
    }
}
