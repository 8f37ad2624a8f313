package dev.isomer.formats.hub;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.System.Logger.Level;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The repository that one commit of an export takes its settings from.
 *
 * @param export the export's repository
 * @param name the original's
 * @param kept what the export's commit has recorded of it
 */
record SourceRepository(String export, String name, RepositoryCache kept) {
    /**
     * Returns the original's commit, or null if the hub has no such repository.
     *
     * @param revision the export's
     * @param main gives that answer for the original's main branch. It is asked once, and the answer kept
     */
    @Nullable
    String commit(Revision revision, Supplier<@Nullable String> main) {
        if (revision.original() != null) {
            return revision.original();
        }
        String commit = kept.commit(Revision.MAIN.name());
        if (commit == null && !kept.isMissing()) {
            commit = ask(main);
            kept.bind(commit);
            if (commit != null && !revision.equals(Revision.MAIN)) {
                System.getLogger(SourceRepository.class.getName())
                        .log(
                                Level.INFO,
                                export + " takes its settings from " + name + ", and this cache will keep them. To"
                                        + " take the same ones on another machine, give the revision "
                                        + revision.name() + "+" + commit + ".");
            }
        }
        return commit;
    }

    private @Nullable String ask(Supplier<@Nullable String> main) {
        try {
            return main.get();
        } catch (IsomerException e) {
            if (e.reason() == Reason.CANCELLED) {
                throw e;
            }
            throw new IsomerException(
                    Reason.IO,
                    export + " takes its settings from " + name + ", which it was exported from, and they cannot be"
                            + " read. " + e.getMessage() + " To do without them, give the export as a folder, and set"
                            + " its pooling.",
                    e);
        }
    }
}
