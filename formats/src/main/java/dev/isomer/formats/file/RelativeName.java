package dev.isomer.formats.file;

import java.nio.file.InvalidPathException;
import java.nio.file.Path;

/** The rule for a file name that comes from another file or from a server. */
public final class RelativeName {
    private RelativeName() {}

    /** Returns whether {@code name}, with {@code /} between its parts, stays inside a folder on every system. */
    public static boolean staysInside(String name) {
        if (name.length() > 1024) {
            return false;
        }
        for (int i = 0; i < name.length(); i++) {
            char c = name.charAt(i);
            if (c < ' ' || c == '\\' || c == ':') {
                return false;
            }
        }
        for (String part : name.split("/", -1)) {
            // Windows drops trailing dots and spaces, so this covers its other spellings of "." and "..".
            if (part.isEmpty() || part.endsWith(".") || part.endsWith(" ")) {
                return false;
            }
        }
        try {
            return !Path.of(name).isAbsolute();
        } catch (InvalidPathException e) {
            return false;
        }
    }
}
