package dev.isomer.formats.hub;

import dev.isomer.formats.gguf.GgufNames;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileKind;
import java.io.IOException;
import java.net.JarURLConnection;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.file.FileSystem;
import java.nio.file.FileSystemNotFoundException;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.nio.file.ProviderNotFoundException;
import java.util.function.Function;

/** A folder on the class path, as a {@link Path}. */
public final class ResourceFolder {
    private ResourceFolder() {}

    /** Hands {@code reader} the file of this name, or else the folder, as {@link #read} does. */
    public static <T> T readModel(ClassLoader loader, String name, String marker, Function<Path, T> reader) {
        boolean exists = loader.getResource(joined(name, "")) != null && !name.endsWith("/");
        String within = loader.getResource(joined(name, ModelFiles.SAVED)) != null ? ModelFiles.SAVED : marker;
        if (loader.getResource(joined(name, within)) != null || (!exists && !isNamedAsFile(name))) {
            return read(loader, name, within, reader);
        }
        int slash = name.lastIndexOf('/');
        String file = name.substring(slash + 1);
        return read(loader, name.substring(0, slash + 1), file, folder -> reader.apply(folder.resolve(file)));
    }

    private static boolean isNamedAsFile(String name) {
        return GgufNames.isGguf(name) || FileKind.SAVED.isNamed(name);
    }

    private static String joined(String folder, String file) {
        return (folder + "/" + file).replaceAll("/+", "/").replaceAll("^/|/$", "");
    }

    /**
     * Hands the folder to {@code reader}, which must be done with it when it returns.
     *
     * @param marker a file in the folder, by which it is found: a jar need not list its folders
     */
    public static <T> T read(ClassLoader loader, String folder, String marker, Function<Path, T> reader) {
        String name = joined(folder, marker);
        URL url = loader.getResource(name);
        if (url == null) {
            throw new IsomerException(Reason.INVALID_INPUT, "The class path has no " + name + ".");
        }
        try {
            if (!url.getProtocol().equals("jar") || !(url.openConnection() instanceof JarURLConnection entry)) {
                return reader.apply(Path.of(url.toURI()).resolveSibling(""));
            }
            try (FileSystem jar =
                    FileSystems.newFileSystem(Path.of(entry.getJarFileURL().toURI()))) {
                return reader.apply(jar.getPath("/", entry.getEntryName()).resolveSibling(""));
            }
        } catch (IOException e) {
            throw new IsomerException(Reason.IO, "Cannot read " + url + ": " + e + ".", e);
        } catch (URISyntaxException | FileSystemNotFoundException | ProviderNotFoundException e) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    url + " lies where this Java has no file system to read it with. A jar takes the module jdk.zipfs.",
                    e);
        }
    }
}
