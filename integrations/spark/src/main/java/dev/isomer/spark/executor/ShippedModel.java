package dev.isomer.spark.executor;

import dev.isomer.models.Embedder;
import dev.isomer.models.Embedding;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.SparkFiles;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.jspecify.annotations.Nullable;

/**
 * A model's files as broadcasts. Unlike added files, those reach only the executors that use them, belong to no session,
 * and are freed with their last reference. Two are equal if their files are.
 */
public final class ShippedModel implements Serializable {
    private static final long serialVersionUID = 1;

    /** Spark spills whole broadcasts to disk, so small ones let a model be larger than the heap. */
    private static final int PIECE_BYTES = 16 << 20;

    private record Piece(String file, Broadcast<byte[]> bytes) implements Serializable {}

    private final String digest;
    private final Piece[] pieces;

    private ShippedModel(String digest, Piece[] pieces) {
        this.digest = digest;
        this.pieces = pieces;
    }

    /** Broadcasts what the executors need to give the vectors of {@code embedder}. */
    public static ShippedModel of(JavaSparkContext spark, Embedder embedder) {
        MessageDigest digest = sha256();
        List<Piece> pieces = new ArrayList<>();
        try (Scratch scratch = Scratch.create()) {
            embedder.save(scratch.folder());
            for (Path file : scratch.files()) {
                String name = scratch.folder().relativize(file).toString().replace('\\', '/');
                digest.update((name + '\0' + Files.size(file) + '\0').getBytes(StandardCharsets.UTF_8));
                try (InputStream in = Files.newInputStream(file)) {
                    byte[] bytes;
                    do {
                        bytes = in.readNBytes(PIECE_BYTES);
                        digest.update(bytes);
                        pieces.add(new Piece(name, spark.broadcast(bytes)));
                    } while (bytes.length == PIECE_BYTES);
                }
            }
        } catch (IOException e) {
            throw new IsomerException(Reason.IO, "Cannot prepare the model for the executors: " + e + ".", e);
        }
        return new ShippedModel(HexFormat.of().formatHex(digest.digest()), pieces.toArray(Piece[]::new));
    }

    private static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every Java has SHA-256.", e);
        }
    }

    /** Embeds texts on as many threads as the calling task has CPUs, until it is killed. Outside a task it uses one. */
    public List<Embedding> embed(List<String> texts) {
        TaskContext task = TaskContext.get();
        if (task == null) {
            return ResidentModel.use(this, 1, embedder -> embedder.embed(texts));
        }
        try {
            return ResidentModel.use(this, task.cpus(), embedder -> embedder.embed(texts, task::isInterrupted));
        } catch (IsomerException failure) {
            // Spark counts any other exception as a failure of the task.
            task.killTaskIfInterrupted();
            throw failure;
        }
    }

    String digest() {
        return digest;
    }

    Embedder load() {
        try (Scratch scratch = Scratch.create()) {
            for (Piece piece : pieces) {
                Path file = scratch.folder().resolve(piece.file());
                Files.createDirectories(Objects.requireNonNull(file.getParent()));
                Files.write(file, piece.bytes().value(), StandardOpenOption.CREATE, StandardOpenOption.APPEND);
            }
            return Embedder.load(scratch.folder());
        } catch (IOException e) {
            throw new IsomerException(Reason.IO, "Cannot unpack the model: " + e + ".", e);
        }
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof ShippedModel model && digest.equals(model.digest);
    }

    @Override
    public int hashCode() {
        return digest.hashCode();
    }

    @Override
    public String toString() {
        return "model " + digest.substring(0, 12);
    }

    /** A folder among the application's own, which Spark clears even after a crash. */
    private record Scratch(Path folder) implements AutoCloseable {
        static Scratch create() throws IOException {
            Path root = Files.createDirectories(Path.of(SparkFiles.getRootDirectory()));
            return new Scratch(Files.createTempDirectory(root, "isomer"));
        }

        List<Path> files() throws IOException {
            return entries().stream().filter(Files::isRegularFile).toList();
        }

        private List<Path> entries() throws IOException {
            try (Stream<Path> all = Files.walk(folder)) {
                return all.sorted().toList();
            }
        }

        @Override
        public void close() throws IOException {
            for (Path entry : entries().reversed()) {
                // NFS keeps a file that an embedder holds open, and so its folder. Spark clears those at the end.
                var _ = entry.toFile().delete();
            }
        }
    }
}
