package dev.isomer.formats.hub;

import dev.isomer.formats.file.RelativeName;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One commit of one repository: the one that the cache has for the revision, or else the first that the hub names.
 *
 * <p>A file is absent only if the hub has said so of this commit, or the commit's list of files lacks it. A bare 404
 * proves nothing, and where nothing is known a question throws.
 */
final class HubRepository {
    private final String given;
    private final String repository;
    private final Revision revision;
    private final HubSettings settings;
    private final DownloadProgress listener;
    private final RepositoryCache cache;

    /** Where a model that takes its settings from this repository keeps a copy of all that it has read here. */
    private final @Nullable RepositoryCache kept;

    private final Map<String, RemoteFile> found = new HashMap<>();
    private @Nullable String commit;
    private @Nullable HubClient client;
    private @Nullable Set<String> listed;
    private boolean listRequested;

    /** The hub has shown that it serves the commit. */
    private boolean confirmed;

    HubRepository(
            String given,
            String repository,
            Revision revision,
            HubSettings settings,
            DownloadProgress listener,
            @Nullable RepositoryCache kept) {
        this.given = given;
        this.repository = repository;
        this.revision = revision;
        this.settings = settings;
        this.listener = listener;
        this.kept = kept;
        this.cache = RepositoryCache.of(settings, repository);
        this.commit = revision.isCommit() ? revision.name().toLowerCase(Locale.ROOT) : cache.commit(revision.name());
    }

    /** Returns the repository that this commit takes its settings from, or null if the hub has none of that name. */
    synchronized @Nullable HubRepository original(String other) {
        String own = commit();
        if (own == null) {
            throw new IsomerException(Reason.INVALID_INPUT, "The hub has no " + repository + ".");
        }
        RepositoryCache copy = cache.ofOriginal(own, other);
        HubRepository main = new HubRepository(other, other, Revision.MAIN, settings, listener, null);
        String bound = new SourceRepository(repository, other, copy).commit(revision, main::commit);
        return bound == null
                ? null
                : new HubRepository(other, other, new Revision(bound, null), settings, listener, copy);
    }

    /** Returns the commit, or null if the hub says that it has no such repository. */
    private @Nullable String commit() {
        if (commit == null) {
            String path = "config.json";
            HubClient.Answer answer = online(path).lookUp(revision.name(), path);
            if (!(answer instanceof HubClient.Refused refused && refused.missing())) {
                interpret(path, answer);
            }
        }
        return commit;
    }

    /** Returns the file if it is in the cache. */
    synchronized @Nullable Path cached(String path) {
        if (!RelativeName.staysInside(path)) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "\"" + path + "\" is not a file inside " + repository + ".");
        }
        if (commit == null) {
            return null;
        }
        Path copy = kept == null ? null : kept.file(commit, path);
        Path file = copy == null ? cache.file(commit, path) : null;
        return file == null ? copy : keep(path, file);
    }

    private Path keep(String path, Path file) {
        return kept == null ? file : kept.copy(Objects.requireNonNull(commit), path, file);
    }

    /** Returns whether the commit has one of {@code paths}, and downloads none. */
    synchronized boolean hasAny(List<String> paths) {
        return paths.stream().anyMatch(path -> cached(path) != null)
                || paths.stream().anyMatch(this::has);
    }

    /** Returns whether the commit has the file, without downloading it. */
    synchronized boolean has(String path) {
        if (cached(path) != null) {
            return true;
        } else if (kept != null && commit != null && kept.isAbsent(commit, path)) {
            return false;
        }
        Boolean recorded = recorded(path);
        boolean present = recorded != null ? recorded : ask(path);
        // A marker that is only taken for Python's must stay open to correction.
        if (!present && kept != null && commit != null && (listed != null || cache.isAbsent(commit, path))) {
            kept.recordAbsence(commit, path);
        }
        return present;
    }

    /** Returns whether the cache's records give the commit this file, or null if they don't tell. */
    private @Nullable Boolean recorded(String path) {
        if (commit == null) {
            return null;
        } else if (cache.isAbsent(commit, path)) {
            return false;
        }
        boolean marked = cache.isMarkedByPython(commit, path);
        Set<String> paths = marked ? listingIfAny() : cachedListing();
        if (paths != null) {
            return paths.contains(path);
        }
        return marked ? Boolean.FALSE : null;
    }

    private boolean ask(String path) {
        try {
            return lookUp(path) != null;
        } catch (IsomerException e) {
            boolean unreachable = settings.offline() || e.getCause() instanceof IOException;
            if (!unreachable || cachedPaths().isEmpty()) {
                throw e;
            }
            String why = settings.offline() ? "HF_HUB_OFFLINE forbids asking." : e.getMessage();
            throw unknown(path, "The cache has no sure record of it. " + why + " Load the model once with the network");
        }
    }

    private IsomerException unknown(String path, String why) {
        return new IsomerException(
                Reason.IO,
                "Cannot tell whether " + repository + " has " + path + ", and the result depends on it. " + why
                        + ", or give a folder that holds all of the model's files.");
    }

    /** Returns a file that the commit must have. */
    synchronized Path fetch(String path) {
        Path file = cached(path);
        return file != null ? file : keep(path, download(path).run());
    }

    /** Returns the download of a file that the commit must have, not yet begun. */
    synchronized Download download(String path) {
        RemoteFile remote = settings.offline() && Boolean.FALSE.equals(recorded(path)) ? null : lookUp(path);
        if (remote == null) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, "The hub's repository " + repository + " has no " + path + ".");
        }
        return new Download(online(path), cache, remote, listener);
    }

    /** Returns a file that holds the start of {@code path}: the one in the cache, or else what {@code reader} takes. */
    synchronized Path start(String path, Function<Download, byte[]> reader) {
        Path file = cached(path);
        file = file == null && commit != null ? cache.header(commit, path) : file;
        if (file != null) {
            return file;
        }
        byte[] bytes = reader.apply(download(path));
        return cache.recordHeader(Objects.requireNonNull(commit), path, bytes);
    }

    /** Returns the paths of all the commit's files, or null if HF_HUB_OFFLINE is set or the hub lists none. */
    synchronized @Nullable Set<String> listing() {
        return cachedListing() != null || settings.offline() ? listed : list(HubClient::list);
    }

    /** Does so for a caller that can do without: it asks only once, and a failure gives null. */
    synchronized @Nullable Set<String> listingIfAny() {
        if (cachedListing() != null || settings.offline() || listRequested) {
            return listed;
        }
        try {
            return list(HubClient::listOnce);
        } catch (IsomerException e) {
            if (e.reason() == Reason.CANCELLED) {
                throw e;
            }
            System.getLogger(HubRepository.class.getName()).log(Level.DEBUG, "No list of " + repository, e);
            return null;
        }
    }

    private @Nullable Set<String> cachedListing() {
        if (listed == null && commit != null) {
            listed = cache.listing(commit);
        }
        return listed;
    }

    private @Nullable Set<String> list(BiFunction<HubClient, String, HubClient.Answer> question) {
        listRequested = true;
        HubClient.Answer answer = question.apply(online(HubClient.LIST), commit == null ? revision.name() : commit);
        if (answer instanceof HubClient.Refused refused) {
            throw refusal(HubClient.LIST, refused.why());
        } else if (answer instanceof HubClient.Listing listing) {
            pin(listing.commit());
            listed = Set.copyOf(listing.paths());
            cache.recordListing(listing.commit(), listing.paths());
        }
        return listed;
    }

    /** Returns the paths of the commit's files that are in the cache. */
    synchronized List<String> cachedPaths() {
        return commit == null ? List.of() : cache.files(commit);
    }

    /** Says why {@link #listing} gave null. */
    String whyUnlisted() {
        return settings.offline()
                ? "the cache (" + cache.folder() + ") has no list of its files, and HF_HUB_OFFLINE forbids asking"
                : settings.endpoint() + " has no such model, or gives no list of its files";
    }

    private HubClient online(String path) {
        if (settings.offline()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    (commit == null ? given + " is not a file or folder, and is" : path + " of " + repository + " is")
                            + " not in the cache (" + cache.folder() + "). HF_HUB_OFFLINE forbids a download.");
        }
        if (client == null) {
            client = new HubClient(settings, repository);
        }
        return client;
    }

    /** Returns what the hub says of a file, or null if it is absent. */
    private @Nullable RemoteFile lookUp(String path) {
        HubClient hub = online(path);
        for (int failures = 1; !found.containsKey(path); failures++) {
            if (!interpret(path, hub.lookUp(commit == null ? revision.name() : commit, path))) {
                return null;
            } else if (!found.containsKey(path)) {
                if (failures == Retries.MAX_ATTEMPTS) {
                    throw new IsomerException(
                            Reason.IO,
                            "Cannot fetch " + path + " of " + repository + ": the commit has the file, but "
                                    + settings.endpoint() + " answers HTTP 404." + refreshHint());
                }
                hub.retries().pause(failures, 0);
            }
        }
        return found.get(path);
    }

    /** Records what an answer shows, and returns whether the commit has the file. */
    private boolean interpret(String path, HubClient.Answer answer) {
        switch (answer) {
            case HubClient.Found(RemoteFile file) -> {
                pin(file.commit());
                found.put(path, file);
            }
            case HubClient.NoFile(String answered) -> {
                pin(answered);
                cache.recordAbsence(answered, path);
            }
            case HubClient.Refused refused -> throw refusal(path, refused.why());
            default -> {
                Set<String> paths = listing();
                if (paths == null) {
                    throw unexplained(path);
                }
                return paths.contains(path);
            }
        }
        // With the list, whatever else is asked of this commit can be answered offline.
        listingIfAny();
        return found.containsKey(path);
    }

    private IsomerException unexplained(String path) {
        return confirmed
                ? unknown(
                        path,
                        settings.endpoint() + " answers HTTP 404 with no X-Error-Code, and gives no list of the"
                                + " files. Set HF_ENDPOINT to a server that gives either")
                : refusal(
                        path,
                        settings.endpoint() + " has no such model at " + revision.name() + ", or does not say"
                                + " whether it has " + path + " (HTTP 404, and no list of files).");
    }

    private void pin(String answered) {
        if (commit == null) {
            cache.recordCommit(revision.name(), answered);
            commit = answered;
        } else if (!commit.equals(answered)) {
            throw new IsomerException(
                    Reason.IO,
                    "The hub was asked for commit " + commit + " of " + repository + ", but answered with " + answered
                            + "." + refreshHint());
        }
        confirmed = true;
    }

    private IsomerException refusal(String path, String why) {
        return new IsomerException(
                Reason.INVALID_INPUT,
                commit == null
                        ? given + " is not a file or folder, and " + why
                        : "Cannot fetch " + path + " of " + repository + ": " + why + refreshHint());
    }

    private String refreshHint() {
        if (confirmed || (kept == null && revision.isCommit())) {
            return "";
        }
        return " If the cached commit is out of date, delete "
                + (kept == null ? "" : kept.folder() + " and ")
                + cache.ref(kept == null ? revision.name() : Revision.MAIN.name()) + ".";
    }
}
