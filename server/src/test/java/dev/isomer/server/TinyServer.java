package dev.isomer.server;

import dev.isomer.models.Embedder;
import dev.isomer.models.Reranker;
import dev.isomer.models.TextModel;
import dev.isomer.models.TinyModel;
import dev.isomer.models.Transcriber;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A server in this JVM, on a free port of the loopback address. */
public final class TinyServer implements AutoCloseable {
    /** The fields of a completion that runs for far longer than any test waits. */
    public static final String ENDLESS = "'prompt': 'hello', 'ignore_eos': true, 'max_tokens': 500000";

    static final int BODY_BYTES = 1 << 20;
    static final int AUDIO_SECONDS = 20;
    static final int REQUESTS = 32;

    final Client client;
    private final ApiServer server;

    TinyServer(TextModel model, Embedder embedder, String key, Duration stall, Duration timeout) {
        this(model, embedder, key, stall, timeout, 1 << 30, false);
    }

    TinyServer(
            TextModel model,
            Embedder embedder,
            String key,
            Duration stall,
            Duration timeout,
            long memory,
            boolean sharesPrefixes) {
        this(
                new ModelCatalog(
                        new ServedModel<>("tiny/llama", "./llama", model),
                        embedder == null ? null : new ServedModel<>("bert", "./bert", embedder),
                        null,
                        null),
                key,
                stall,
                timeout,
                memory,
                sharesPrefixes);
    }

    TinyServer(Reranker reranker) {
        this(
                new ModelCatalog(null, null, new ServedModel<>("cross", "./cross", reranker), null),
                null,
                Duration.ofMinutes(2),
                null,
                1 << 30,
                false);
    }

    TinyServer(Transcriber transcriber, long memory) {
        this(
                new ModelCatalog(null, null, null, new ServedModel<>("whisper", "./whisper", transcriber)),
                null,
                Duration.ofMinutes(2),
                null,
                memory,
                false);
    }

    private TinyServer(
            ModelCatalog models, String key, Duration stall, Duration timeout, long memory, boolean sharesPrefixes) {
        server = new ApiServer(new ServerSettings(
                new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0),
                key,
                BODY_BYTES,
                2 * BODY_BYTES,
                AUDIO_SECONDS,
                memory,
                REQUESTS,
                stall,
                timeout,
                sharesPrefixes));
        server.start(models);
        client = Client.of(server.url(), key == null ? "" : "Authorization: Bearer " + key + "\r\n");
    }

    TinyServer(TextModel model, Embedder embedder, String key) {
        this(model, embedder, key, Duration.ofMinutes(2), null);
    }

    /** Writes the tiny language model with room for an endless answer. */
    public static Path writeLongModel(Path folder) {
        TinyModel.put(TinyModel.write(folder), "config.json", TinyModel.CONFIG.replace("1024", "524288"));
        return folder;
    }

    /** Returns a small chat whose tools each take more than half of a request's budget to compile. */
    public static String costlyTools(int count) {
        String tool =
                "{'function': {'name': 'f%s', 'strict': true, 'parameters': {'properties': {'a': {'pattern': 'a.{15}$'}}}}}";
        return IntStream.range(0, count)
                .mapToObj(tool::formatted)
                .collect(Collectors.joining(
                        ", ", "{'messages': [{'role': 'user', 'content': 'a'}], 'max_tokens': 1, 'tools': [", "]}"));
    }

    String url() {
        return server.url();
    }

    @Override
    public void close() {
        server.close();
    }
}
