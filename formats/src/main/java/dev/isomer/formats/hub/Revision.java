package dev.isomer.formats.hub;

import dev.isomer.formats.file.RelativeName;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A revision as the user gives it: {@code NAME} or {@code NAME+COMMIT}.
 *
 * @param name a branch, a tag or a commit
 * @param original the commit of the repository that the model takes its settings from
 */
record Revision(String name, @Nullable String original) {
    static final Revision MAIN = new Revision("main", null);

    static Revision parse(@Nullable String text) {
        if (text == null) {
            return MAIN;
        }
        int plus = text.lastIndexOf('+');
        Revision revision = plus >= 0 && RemoteFile.isHex(text.substring(plus + 1), 40)
                ? new Revision(text.substring(0, plus), text.substring(plus + 1).toLowerCase(Locale.ROOT))
                : new Revision(text, null);
        if (!RelativeName.staysInside(revision.name)) {
            throw new IsomerException(Reason.INVALID_INPUT, "\"" + text + "\" is not a branch, a tag or a commit.");
        }
        return revision;
    }

    boolean isCommit() {
        return RemoteFile.isHex(name, 40);
    }
}
