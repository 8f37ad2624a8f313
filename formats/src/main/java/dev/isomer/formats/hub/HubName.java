package dev.isomer.formats.hub;

import dev.isomer.formats.file.RelativeName;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A repository, and a place in it.
 *
 * @param repository {@code owner/repo}
 * @param path a file, or a folder if its last part has no dot or it ends in a slash; empty for the whole repository
 */
record HubName(String repository, String path) {
    private static final List<String> FILE_ENDINGS =
            List.of(".safetensors", ".json", ".gguf", ".isomer", ".bin", ".onnx", ".pt", ".pth");

    /** Returns null if {@code text} can only be meant as a path. */
    static @Nullable HubName parse(String text) {
        String name = text.endsWith("/") ? text.substring(0, text.length() - 1) : text;
        String[] parts = name.split("/", 3);
        if (parts.length < 2 || !isWord(parts[0]) || !isWord(parts[1]) || !RelativeName.staysInside(name)) {
            return null;
        }
        for (String ending : FILE_ENDINGS) {
            if (parts[1].toLowerCase(Locale.ROOT).endsWith(ending)) {
                return null;
            }
        }
        return new HubName(parts[0] + "/" + parts[1], parts.length == 3 ? parts[2] : "");
    }

    static boolean isRepository(String name) {
        String[] parts = name.split("/", -1);
        return parts.length == 2 && isWord(parts[0]) && isWord(parts[1]);
    }

    /** The hub's rule. It forbids {@code --}, which the cache's folder names use in place of the slash. */
    private static boolean isWord(String word) {
        for (int i = 0; i < word.length(); i++) {
            char c = word.charAt(i);
            boolean inside = i > 0 && i < word.length() - 1;
            if (!(c < 128 && Character.isLetterOrDigit(c)) && c != '_' && !(inside && (c == '-' || c == '.'))) {
                return false;
            }
        }
        return !word.isEmpty() && word.length() <= 96 && !word.contains("--") && !word.contains("..");
    }

    boolean isFile() {
        return path.lastIndexOf('.') > path.lastIndexOf('/');
    }

    /** Returns the path in the repository of the model's file called {@code name}. */
    String resolve(String name) {
        if (path.isEmpty() || path.endsWith("/")) {
            return path + name;
        }
        return (isFile() ? path.substring(0, path.lastIndexOf('/') + 1) : path + "/") + name;
    }
}
