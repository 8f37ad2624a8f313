package dev.isomer.formats.hub;

import dev.isomer.formats.gguf.Gguf;
import dev.isomer.formats.gguf.GgufNames;
import dev.isomer.formats.gguf.GgufSource;
import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.formats.safetensors.ShardIndex;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileKind;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A model in a hub repository. */
final class HubFiles implements ModelFiles {
    private final String given;
    private final HubName place;
    private final @Nullable String type;
    private final HubRepository repository;

    /** The GGUF model that was chosen, so that its notice is given once. */
    private volatile @Nullable String chosen;

    HubFiles(String given, HubName place, @Nullable String type, HubRepository repository) {
        this.type = type;
        this.given = given;
        this.place = place;
        this.repository = repository;
    }

    @Override
    public String name() {
        return given;
    }

    @Override
    public Path require(String name) {
        return repository.fetch(place.resolve(name));
    }

    @Override
    public Optional<Path> find(String name) {
        return has(name) ? Optional.of(require(name)) : Optional.empty();
    }

    @Override
    public boolean has(String name) {
        return repository.has(place.resolve(name));
    }

    @Override
    public Optional<String> file() {
        return place.isFile()
                ? Optional.of(place.path().substring(place.resolve("").length()))
                : Optional.empty();
    }

    @Override
    public Optional<Path> saved() {
        return file().filter(FileKind.SAVED::isNamed).map(this::require);
    }

    @Override
    public ModelFiles folder(String name) {
        return at(place.resolve(name.isEmpty() ? "" : name + "/"));
    }

    @Override
    public Optional<ModelFiles> outside(String name) {
        String folder = place.resolve("");
        return ("/" + folder).endsWith("/" + name + "/")
                ? Optional.of(at(folder.substring(0, folder.length() - name.length() - 1)))
                : Optional.empty();
    }

    private ModelFiles at(String folder) {
        String name = place.repository() + (folder.isEmpty() ? "" : "/" + folder);
        return new HubFiles(name, new HubName(place.repository(), folder), null, repository);
    }

    @Override
    public List<String> names(String within) {
        String folder = place.resolve("");
        return Objects.requireNonNullElseGet(repository.listingIfAny(), repository::cachedPaths).stream()
                .filter(path -> path.startsWith(folder))
                .map(path -> path.substring(folder.length()))
                .filter(path -> !path.contains("/") || path.startsWith(within + "/"))
                .sorted()
                .toList();
    }

    @Override
    public Optional<ModelFiles> repository(String name) {
        return Optional.ofNullable(HubName.parse(name))
                .filter(other -> other.path().isEmpty() && !other.repository().equals(place.repository()))
                .flatMap(other -> Optional.ofNullable(repository.original(other.repository()))
                        .map(original -> new HubFiles(name, other, null, original)));
    }

    @Override
    public boolean hasSafetensors() {
        return repository.hasAny(usualPaths());
    }

    @Override
    public Path weights() {
        Path file = place.isFile() ? repository.fetch(place.path()) : usualWeights();
        if (ShardIndex.isIndex(String.valueOf(file.getFileName()))) {
            for (String shard : ShardIndex.read(file).keySet()) {
                require(shard);
            }
        }
        return file;
    }

    @Override
    public boolean hasWeightsOnDisk() {
        for (String path : place.isFile() ? List.of(place.path()) : usualPaths()) {
            Path file = repository.cached(path);
            if (file != null) {
                return !ShardIndex.isIndex(path)
                        || ShardIndex.read(file).keySet().stream()
                                .allMatch(shard -> repository.cached(place.resolve(shard)) != null);
            }
        }
        return false;
    }

    @Override
    public boolean namesGguf() {
        return type != null || ModelFiles.super.namesGguf();
    }

    @Override
    public boolean isGguf() {
        return place.isFile() ? GgufNames.isGguf(place.path()) : !ggufModels().isEmpty();
    }

    @Override
    public Optional<Path> gguf(Consumer<Gguf> check) {
        return ggufPath().map(path -> {
            List<String> shards = GgufNames.shards(path);
            if (shards.stream().anyMatch(shard -> repository.cached(shard) == null)) {
                try (Gguf headers = Gguf.preview(shown(path), file -> source(path, file))) {
                    check.accept(headers);
                }
            }
            shards.forEach(repository::fetch);
            return repository.fetch(path);
        });
    }

    @Override
    public Optional<Path> ggufHeader() {
        // Python leaves no record of the weights when it fetches only a tokenizer.
        if (type == null
                && !place.isFile()
                && repository.cached(place.resolve(TOKENIZER)) != null
                && repository.listingIfAny() == null) {
            return Optional.empty();
        }
        return ggufPath()
                .map(path -> GgufNames.shards(path).getFirst())
                .map(first -> repository.start(first, source -> Gguf.metadataBytes(shown(first), source)));
    }

    /** Returns what messages call a file that is not on disk. */
    private Path shown(String path) {
        return Path.of(place.repository(), path);
    }

    private GgufSource source(String beside, Path shard) {
        String path = beside.substring(0, beside.lastIndexOf('/') + 1) + shard.getFileName();
        Path file = repository.cached(path);
        return file == null ? repository.download(path) : GgufSource.of(file);
    }

    private Optional<String> ggufPath() {
        if (place.isFile()) {
            return Optional.of(place.path()).filter(GgufNames::isGguf);
        }
        if (chosen == null) {
            List<String> models = ggufModels();
            chosen = models.isEmpty() ? null : GgufChoice.choose(given, models, type);
        }
        return Optional.ofNullable(chosen);
    }

    /** Returns the GGUF models that the name may mean. Those in the cache are not enough to choose among. */
    private List<String> ggufModels() {
        if (type == null && hasSafetensors()) {
            return List.of();
        }
        Set<String> listed = repository.listing();
        List<String> models = Objects.requireNonNullElseGet(listed, repository::cachedPaths).stream()
                .filter(path -> path.startsWith(place.resolve("")) && GgufNames.startsModel(path))
                .toList();
        if (listed == null && (type != null || !models.isEmpty())) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "Cannot tell which GGUF file " + given + " means: " + repository.whyUnlisted()
                            + ". Give the file as owner/repo/FILE.gguf."
                            + (models.isEmpty() ? "" : " The cache has " + GgufChoice.list(models) + "."));
        } else if (models.isEmpty() && type != null) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, given + " names a GGUF file, but there is none in the repository.");
        }
        return models;
    }

    private List<String> usualPaths() {
        return List.of(place.resolve(Safetensors.SINGLE), place.resolve(Safetensors.INDEX));
    }

    private Path usualWeights() {
        List<String> paths = usualPaths();
        for (String path : paths) {
            Path file = repository.cached(path);
            if (file != null) {
                return file;
            }
        }
        for (String path : paths) {
            if (repository.has(path)) {
                return repository.fetch(path);
            }
        }
        throw new IsomerException(
                Reason.UNSUPPORTED,
                given + " has neither " + Safetensors.SINGLE + " nor " + Safetensors.INDEX
                        + " on the hub. Only safetensors and GGUF weights are supported, not PyTorch or ONNX files.");
    }
}
